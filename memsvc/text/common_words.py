"""Everyday English words, each of which is one token after a space in `o200k_base`."""

_WORDS = """
ability able about above absolute absolutely accept access account achieve achievement across act
action active activity actual actually add address admin advance adventure advice affect afraid
after afternoon again against age agent ago agree ahead air alert all allow almost alone along
already also always amaze amazing among amount analysis and animal annual another answer any anymore
anyone anything anyway apartment api app appear apple application apply appointment appreciate
approach approve april area argument around arrive art article artist ask attend attention august
author available average avoid aware away awesome baby back background backup bad bag bake balance
ball band bank bar base basic basketball batch beach beat beautiful beauty became because become bed
been before began begin behavior behind believe belong below benefit best bet better between big
bike bill bird birthday bit black blast block blog blue board boat body bond book boost born both
bottle bottom bought box boy brain branch brand bread break breakfast bridge bright bring broke
broken brother brought brown browser buddy budget bug build built bunch bus business busy but button
buy bye cache cake call calm came camera camp can cancel cannot capture car card care career carry
case cat catch cause celebrate center certain chair challenge chance change channel character charge
chat check cheer chicken child childhood children chill choice choose chose church city class
classic clean clear click client climb close cloud club cluster coach code coffee cold collect
collection college color column come comfort comfortable command comment commit common community
company compare competition complete computer concert confidence confident config confirm
congratulations connect connection consider contact contain content context continue contract
control conversation cook cool copy corner correct cost couch could count country couple courage
course court cover cozy crazy cream create creative creativity cross crowd culture cup curious
current custom customer cut cute dad daily dance dark data database date daughter day deadline deal
december decide decision dedication deep default define definitely delete delicious deliver depend
deploy describe description design desk detail determination determine develop development did
difference different difficult dinner direct directory disable discover discuss display doctor
document does dog doing done door down draw dream dress drink drive drop dry due during each early
earn easier easy eat edge edit education effect effort eight either else email emotion empty enable
encourage encouragement end energy engine enjoy enough enter entire entry environment error escape
especially even evening event ever every everyone everything exactly example except exception excite
excited exciting exercise exist expect experience explain explore express extra eye face fact fail
failure fair faith fall false family fan fantastic fantasy far farm fashion fast father favorite
fear feature feed feedback feel feeling felt festival few field fight figure file fill film filter
final finally find fine finish fire first fish fit five fix flag flight floor flow flower fly focus
folder follow food foot for force forest forever forget forgot form format forward found four frame
free fresh friday friend from front fruit fulfilling full fun function funny future game garden gave
general get getting gift girl give given glad glass goal goes going gone gonna good gorgeous got
gotta grab grateful great green grew ground group grow growth guess guide guitar guy gym had hair
half hand handle hang happen happiness happy hard has hate have head header health healthy hear
heard heart heat heavy held hello help helpful her here hey high hike hiking him his history hit
hobby hold holiday home honest hope horse hospital host hot hotel hour house how however huge human
hurt husband ice idea image imagine impact import important impressive improve include increase
incredible index info information input inside inspiration inspire install instance instead interest
interesting internal interview into invite invoice involve issue item its itself january job join
journey joy july jump june just keep kept key kid kind kitchen knew know knowledge known lake land
language laptop large last late lately later latest laugh launch law lead learn least leave left
length less lesson let letter level library life light like limit line link list listen little live
load local location lock log long look lose loss lost lot love lovely low luck lucky lunch machine
made magic main major make man manage manager many map march mark market match matter max maximum
may maybe meal mean meaningful meant meet member memory mental mention merge message met method
middle might migration mile milk mind mine minute miss mix mobile mode model module mom moment
monday money month mood more morning most mother motivate motivation mountain move movie much
multiple music must myself name natural nature near need neighborhood network never new news next
nice night nine node none normal north not note nothing notice november now null number object
october off offer office often okay old once one online only onto open opportunity option order
organization original other our out outdoor output outside over own owner pack package page paid
pain paint pair paper parameter parent park part partner party pass passion passionate password past
path patient pattern pay payment peace peaceful people per percent perfect perform performance
period person personal perspective pet phone photo physical pic pick picture piece place plan plant
play player please plus point policy pool popular port pose position positive possible post power
powerful practice prefer prepare present pretty previous price print priority private probably
problem process produce product production profile program progress project promise property protect
proud provide public publish pull pup purpose push put quality query question queue quick quiet
quite race rain raise ran range rate rather reach read ready real reality realize really reason
receive recent recipe recommend record red reduce region regular relate relationship relax release
remain remember remind reminder remote remove rent repeat replace reply report repository represent
request require research resource response rest restaurant result retry return review reward ride
right risk river road rock role room root rough round route routine row rule run running sad safe
said sale same saturday save saw say scary scene schedule schema school science score screen script
sea search season seat second secret section security see seem seen select self sell send sense sent
september series serious serve server service session set setting seven several shape share she
shelter shift ship shirt shoe shop short shot should show side sign similar simple since sing single
sister sit site sitting situation six size skill sky sleep slow small smile snow social soft
software sold solution some someone something sometimes son song soon sorry sort soul sound source
south space speak special specific speed spend spent spirit sport spot spread spring staff stage
staging stand standard star start state station status stay step stick still stop storage store
story strategy stream street strength stress string strong struggle student studio study stuff
stunning style success successful such suggest summer sun sunday sunset super support supportive
sure surprise sweet switch system table take taken talk target task taste tea teach teacher team
tech technique tell ten term test text than thank thankful that the their them theme then therapy
there these they thing think third this those though thought thread three through throw ticket time
timeout tiny tip tired title today together token told tomorrow tonight too took tool top topic
total totally touch tough tour tournament toward town toy track traffic trail train travel treat
tree trick tried trip trouble true truly trust try turn twice two type under understand unique unit
unless until update upon use useful user usual usually valid value variable version very via vibe
video view visit voice volunteer wait walk wall wanna want warm warning was watch water wave way
wear weather web website wedding week weekend weight welcome well went were what whatever when
whenever where whether which while white who whole why wide wife wild will win wind window winter
wish with within without woman women won wonder wonderful wood word work worker workout workshop
world worry worth would wow write written wrong wrote yay yeah year yellow yep yes yesterday yet
yoga you young your yourself zero zone
"""

EVERYDAY = frozenset(_WORDS.split())

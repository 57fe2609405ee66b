"""Pairs of each kind, before the rules and the real entailment model."""

import pytest

from memsvc.dedup.judge import Judge, Neighbour


@pytest.fixture(scope="module")
def says_the_same(entailment, embedder):
    judge = Judge(entailment.both_ways, embedder.embed_query)
    return lambda a, b: judge.review(a, [Neighbour("m", b, 0.9)]).match == "m"


def pairs(**kinds):
    """Each kind's lines, `first | second`, as cases named for the kind."""
    cases = [
        pytest.param(*line.strip().split(" | "), id=f"{kind}-{number}")
        for kind, lines in kinds.items()
        for number, line in enumerate(lines.strip().splitlines())
    ]
    return pytest.mark.parametrize(("a", "b"), cases)


@pairs(
    surface="""
        We don't ship on Fridays. | we do not ship on Fridays
        The shed holds 12,000 pots. | The shed holds 12000 pots
        The user has two kilns. | User has 2 kilns!
        The fee is €60. | The fee is 60 euros.
        The launch is on 14 March. | The launch is on March 14th.
        The favourite colour is teal. | The favorite color is teal.
        Run `make test` first. | Run make test first.""",
    framing="""
        Note: the gate sticks. | By the way, the gate sticks.
        Remember that the gate sticks. | The gate sticks, as mentioned.""",
    synonyms="""
        Turn off autosave. | Disable autosave.
        The user stores the photos in Immich. | The user keeps the pictures in Immich.
        The service requires a token. | The service needs a token.""",
    stack="""
        This project uses React with TypeScript | The project uses TypeScript and React
        This project uses React with TypeScript | The project's stack is React + TypeScript.
        The project is using both Go and Elm. | The project is written in Elm and Go.""",
    voice="""
        Ilse signs the cheques. | The cheques are signed by Ilse.
        Sessions are stored in Redis. | We store sessions in Redis.
        We format the code with Black. | Black formats the code.
        Ilse has taken over the shop. | The shop has been taken over by Ilse.""",
    order="""
        In winter the user skis. | The user skis in winter.
        The user speaks Dutch and Greek. | The user speaks Greek and Dutch.
        The wiki uses Vue. The shop uses Elm. | The shop uses Elm. The wiki uses Vue.
        Tobiah's bicycle is green. | Tobiah has a green bicycle.
        Ilse is the team's lead. | The lead of the team is Ilse.
        The user has rowed for two years. | For two years the user has rowed.""",
    idiom="""
        The job uses a timer instead of cron. | Instead of cron, the job uses a timer.
        The team talks on Zulip. | The team talks via Zulip.
        Bo carried out the audit. | Bo performed the audit.
        The build uses Ninja. | The build utilizes Ninja.""",
    rewrite="""
        This repo uses pnpm as its package manager. | Package manager: pnpm.
        Her car is a Honda Jazz. | The user gets about town in a Honda Jazz, her only vehicle.
        The kitchen budget is £18,000. | He has allowed eighteen thousand pounds for the kitchen.
        User said never to push to main. | Never push to main.
        Migrated the ORM from Prisma to Drizzle. | ORM: Drizzle""",
)
def test_wordings_of_one_fact(says_the_same, a, b):
    assert says_the_same(a, b)
    assert says_the_same(b, a)


@pairs(
    number="""
        The app needs Python 3.1. | The app needs Python 3.10.
        The freezer is at -4 degrees. | The freezer is at 4 degrees.
        The farm has two cats and six dogs. | The farm has six cats and two dogs.
        The job takes an hour. | The job takes every hour.""",
    unit="""
        The link carries 100 Mb/s. | The link carries 100 MB/s.
        The tank holds 40 litres. | The tank holds 40 gallons.""",
    code="""
        Call getUserId() first. | Call getUserID() first.
        Use the -v flag. | Use the -V flag.
        The check is a == b | The check is a != b
        Run git fetch first. | Run git pull first.
        The table is called orders. | The table is called order.
        The password is tulip. | The password is tulip!
        The variable is count. | The variable is Count.""",
    name="""
        Daniel signs the cheques. | Danielle signs the cheques.
        The shop is on Mill Road. | The shop is on Mill Street.""",
    negation="""
        The user eats pork. | The user never eats pork.
        Use tabs, not spaces. | Use spaces, not tabs.
        The user is not always late. | The user is always not late.
        The user likes jazz. | The user doesn't like jazz.""",
    modality="""
        Guests must sign in. | Guests may sign in.
        Backups must be encrypted. | Backups are encrypted.
        Is the gate locked? | The gate is locked.""",
    quantity="""
        Some invoices are checked. | All invoices are checked.
        The user has a cat. | The user has cats.""",
    time="""
        The user lived in Rome. | The user lives in Rome.
        The user will call the bank. | The user called the bank.
        The server is being patched. | The server is patched.
        The class is on Friday. | The class is on Fridays.
        The user has rowed for ten years. | The user rowed for ten years.""",
    roles="""
        Ilse mentors Ravi. | Ravi mentors Ilse.
        We replaced React with Vue. | We replaced Vue with React.
        We use Go to replace Perl with Ruby. | We use Go to replace Ruby with Perl.
        Ravi was not fired. | Ravi did not fire.
        Ilse hired Ravi. | Ilse was hired by Ravi.
        Ilse's manager is Ravi. | Ilse manages Ravi.
        We moved from MySQL to Postgres. | We moved to MySQL from Postgres.
        The red car hit the truck. | The car hit the red truck.
        The user likes milk chocolate. | The user likes chocolate milk.
        The parser depends on the lexer. | The parser is a dependency of the lexer.
        The user is a doctor. | The user has a doctor.
        The gateway calls the billing service. | The billing service pings the gateway.
        The hall is in Falun, Sweden, and is new. | The hall is in Sweden, Falun, and is new.""",
    steps="""
        Drain the node. Reboot the host. | Reboot the host. Drain the node.
        Copy the table and drop the index. | Drop the index and copy the table.""",
    preposition="""
        The gift is for Ilse. | The present is from Ilse.
        Prices rose by 5%. | Prices rose to 5%.
        The light is on. | The light is off.""",
    opposite="""
        The vent is open. | The vent is closed.
        The user loves opera. | The user hates opera.""",
    unseen="""
        The build status is ✅ | The build status is ❌
        小赵对虾过敏 | 小赵对蟹过敏
        Er hat das Haus gekauft. | Er hat das Haus verkauft.""",
    speaker="""
        Ana: I love hiking. | Bo: I love hiking.
        user: thanks, that works | assistant: thanks, that works""",
    near_idiom="""
        The job uses a timer instead of cron. | Instead of a timer, the job uses cron.
        Visitors come by bus. | All visitors come by bus.
        Visitors must not sign in. | Not all visitors must sign in.
        Bo works on Zulip. | Bo works with Zulip.
        Ana works at Apollo | Ana works on Apollo
        The doctor saved the patient | The doctor kept the patient""",
    rewritten="""
        Home address: 14 Alder Row | The user moved from 14 Alder Row to 62 Quarry Lane.
        Timeout: 500 ms | A request that takes over 500 s is cut off.
        API port: 8080 | In staging, clients reach the API on port 8080.
        Seed command: `db:seed` | To load the demo records, run `db:reset` first thing.
        Bo Lund works in the field of politics. | The chairperson of the Green Party is Bo Lund.""",
    another_time_or_condition="""
        The shop sells bicycles. | Years ago, bikes were what one went to the shop for.
        The barn will be repainted. | They gave the barn a fresh coat of paint.
        Dogs may come if they are on a lead. | Dogs are welcome as long as they stay quiet.
        Deploys need approval from Maria. | On Fridays, Maria has to approve any deploy.
        Emails go through Postmark. | For password resets we rely on Postmark to send email.
        Ask before deleting files. | Outside the repo, get consent prior to removing a file.
        We ship by rail. | Rail used to be one of our ways of shipping goods.
        The billing page has no tests. | Test coverage of the search page is zero.
        The user went to the dentist. | The user had another dental appointment today.""",
)
def test_different_facts(says_the_same, a, b):
    assert not says_the_same(a, b)
    assert not says_the_same(b, a)


def test_the_nesting_of_a_list_is_meaning(says_the_same):
    flat = "Things to pack:\n- tent\n- poles\n- pegs"
    assert not says_the_same(flat, flat.replace("\n- pegs", "\n  - pegs"))


def test_the_same_words_under_another_title_stay_apart(says_the_same):
    assert not says_the_same("anna: Likes tea", "Ana Ruiz: Likes tea")

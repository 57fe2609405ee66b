"""The English names of months and weekdays. The `calendar` module's would follow the locale."""

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# "May" is more often a verb.
UNAMBIGUOUS_MONTHS = tuple(month for month in MONTHS if month != "may")

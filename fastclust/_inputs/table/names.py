"""What the name of a column hints at. Except for `is_code_name`, the cells must bear it out."""

import re

_ID_WORDS = {"id", "uid", "uuid", "guid"}
_THINGS = "user|customer|cust|client|order|item|product|row|record|patient|case"
_JOINED_ID = re.compile(f"({_THINGS})id")
_POSTAL_CODE = re.compile(r"(.* )?(zip|(zip|post|postal) ?code)")
# "OrderNo" and "Sample code number" number things. "NO", "Mach number" and "lines of code" don't.
_SERIAL = re.compile(
    rf"index|idx|(.* )?(sku|identifier|({_THINGS}|account|invoice|ticket|serial|sample|phone)"
    r"( ?(code|key|no|nr|number))+)"
)
_BLANK_HEADER = re.compile(r"(Unnamed: 0(\.\d+)*)?")  # as pandas and the others name it
_STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_id_name(name: str) -> bool:
    """As "id", "customer_id" and "OrderID" are, and "paid" and "Id1" are not."""
    words = words_of(name)
    if not words or not name.rstrip()[-1].isalpha():
        return False
    return words[-1] in _ID_WORDS or bool(_JOINED_ID.fullmatch(words[-1]))


def is_code_name(name: str) -> bool:
    """Whether whole numbers under this name are categories."""
    return is_id_name(name) or bool(_POSTAL_CODE.fullmatch(" ".join(words_of(name))))


def may_name_rows(name: str) -> bool:
    """Whether nearly distinct cells under this name are identifiers."""
    words = words_of(name)
    is_serial = bool(_SERIAL.fullmatch(" ".join(words)))
    return is_serial or is_code_name(name) or not _ID_WORDS.isdisjoint(words)


def is_blank_header(name: str) -> bool:
    """Whether this is what an index without a name becomes in a CSV file."""
    return bool(_BLANK_HEADER.fullmatch(name))


def is_counter_name(name: str) -> bool:
    """Whether `reset_index`, `itertuples` or `with_row_index` gives this name to row numbers."""
    return name in ("index", "Index", "level_0")


def is_stored_index(name: str) -> bool:
    return name.startswith("__") and bool(_STORED_INDEX.fullmatch(name))


def may_identify(name: str) -> bool:
    """Whether `find_identifiers` needs the cells of a column of this name."""
    tests = (is_id_name, is_blank_header, is_counter_name, is_stored_index)
    return any(test(name) for test in tests)


def stem_of(name: str) -> str:
    """The column of lists that a name such as "vector[3]" is a part of."""
    return re.sub(r"\[\d+\]$", "", name)


def is_longitude_first(first: str, second: str) -> bool:
    longitude, latitude = {"lon", "lng", "long", "longitude"}, {"lat", "latitude"}
    return bool(longitude & {*words_of(first)} and latitude & {*words_of(second)})

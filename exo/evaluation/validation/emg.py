"""Which of a body's muscles lie under an electrode."""

import re
from collections.abc import Iterable

_GAS = "gas(troc(nemius)?)?"
# A site, the labels that laboratories give it, and its muscles in MyoLeg, Rajagopal, gait2392 and gait10dof.
# Labels and muscles are matched whole, in lower case, with no side and no separators.
SITES = {
    "soleus": ("sol(eus)?", "soleus"),
    "gastrocnemius": ("gas(troc(nemius|s)?)?", "gas(med|lat)|(med|lat)gas|gastroc"),
    "medial_gastrocnemius": (f"{_GAS}med(ial(is)?)?|med(ial)?{_GAS}|mg", "gasmed|medgas|gastroc"),
    "lateral_gastrocnemius": (f"{_GAS}lat(eral(is)?)?|lat(eral)?{_GAS}|lg", "gaslat|latgas|gastroc"),
    "tibialis_anterior": ("tib(ialis)?ant(erior)?|ta", "tibant"),
    "peroneus_longus": ("per(oneus)?long(us)?|pl", "perlong"),
    "medial_hamstrings": ("med(ial)?ham(strings?)?|mh", "semimem|semiten|hamstrings"),
    "semitendinosus": ("semiten(dinosus)?|st", "semiten|hamstrings"),
    "semimembranosus": ("semimem(branosus)?", "semimem|hamstrings"),
    "biceps_femoris": ("bi(ceps)?fem(oris)?(lh)?|lat(eral)?ham(strings?)?|bf(lh)?", "bflh|bifemlh|hamstrings"),
    "vastus_lateralis": ("vas(tus)?lat(eralis)?|vl", "vaslat|vasti"),
    "vastus_medialis": ("vas(tus)?med(ialis|ius)?|vm", "vasmed|vasti"),
    "rectus_femoris": ("rec(t|tus)?fem(oris)?|rf", "rect?fem"),
    "gluteus_maximus": ("g(l|lut|luteus)?max(imus|[123])?", "gl(ut)?max[123]?"),
    "gluteus_medius": ("g(l|lut|luteus)?med(ius|[123])?", "gl(ut)?med[123]?"),
    "adductor_longus": ("add(uctor)?long(us)?", "addlong"),
    "tensor_fasciae_latae": ("tensorfasciae?latae?|tfl", "tfl"),
}
SIDE_WORDS = {"l": "l", "lt": "l", "left": "l", "r": "r", "rt": "r", "right": "r"}
_FILLERS = (
    "emg",
    "activation",
    "activity",
    "excitation",
    "envelope",
    "norm",
    "normalized",
    "normalised",
    "forceset",
    "uv",
    "mv",
)


def split_side(label: str) -> tuple[str, str | None]:
    """A label without its side and separators, and the side: `Tib_Ant_R` is `tibant` and `r`."""
    words = re.findall(r"[a-z0-9]+", label.lower())
    side = next((SIDE_WORDS[word] for word in words if word in SIDE_WORDS), None)
    return "".join(word for word in words if word not in SIDE_WORDS and word not in _FILLERS), side


def site_of(label: str) -> str | None:
    name = split_side(label)[0]
    return next((site for site, (labels, _) in SITES.items() if re.fullmatch(labels, name)), None)


def muscles_under(site: str, side: str, muscles: Iterable[str]) -> list[str]:
    return [name for name in muscles if name.endswith(f"_{side}") and re.fullmatch(SITES[site][1], split_side(name)[0])]

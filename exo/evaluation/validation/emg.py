"""Match the labels of a laboratory's EMG to a body's muscles.

EMG, or electromyography, records a muscle's electrical activity with an electrode on the skin. A site is a place for
such an electrode. Laboratories label one site in many ways, and several of a model's muscles may lie under it.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Site(NamedTuple):
    """Two regular expressions for an electrode's site. Each must match a whole name, as `channel_and_side` gives it."""

    labels: str
    """The labels that laboratories give the site."""
    muscles: str
    """The names of the muscles under it, in the models MyoLeg, Rajagopal, gait2392 and gait10dof."""


_GASTROCNEMIUS = "gas(troc(nemius)?)?"
"""A regular expression for the ways in which that muscle's name is shortened."""
SITES = {
    "soleus": Site("sol(eus)?", "soleus"),
    "gastrocnemius": Site("gas(troc(nemius|s)?)?", "gas(med|lat)|(med|lat)gas|gastroc"),
    "medial_gastrocnemius": Site(
        f"{_GASTROCNEMIUS}med(ial(is)?)?|med(ial)?{_GASTROCNEMIUS}|mg", "gasmed|medgas|gastroc"
    ),
    "lateral_gastrocnemius": Site(
        f"{_GASTROCNEMIUS}lat(eral(is)?)?|lat(eral)?{_GASTROCNEMIUS}|lg", "gaslat|latgas|gastroc"
    ),
    "tibialis_anterior": Site("tib(ialis)?ant(erior)?|ta", "tibant"),
    "peroneus_longus": Site("per(oneus)?long(us)?|pl", "perlong"),
    "medial_hamstrings": Site("med(ial)?ham(strings?)?|mh", "semimem|semiten|hamstrings"),
    "semitendinosus": Site("semiten(dinosus)?|st", "semiten|hamstrings"),
    "semimembranosus": Site("semimem(branosus)?", "semimem|hamstrings"),
    "biceps_femoris": Site("bi(ceps)?fem(oris)?(lh)?|lat(eral)?ham(strings?)?|bf(lh)?", "bflh|bifemlh|hamstrings"),
    "vastus_lateralis": Site("vas(tus)?lat(eralis)?|vl", "vaslat|vasti"),
    "vastus_medialis": Site("vas(tus)?med(ialis|ius)?|vm", "vasmed|vasti"),
    "rectus_femoris": Site("rec(t|tus)?fem(oris)?|rf", "rect?fem"),
    "gluteus_maximus": Site("g(l|lut|luteus)?max(imus|[123])?", "gl(ut)?max[123]?"),
    "gluteus_medius": Site("g(l|lut|luteus)?med(ius|[123])?", "gl(ut)?med[123]?"),
    "adductor_longus": Site("add(uctor)?long(us)?", "addlong"),
    "tensor_fasciae_latae": Site("tensorfasciae?latae?|tfl", "tfl"),
}
"""The known electrode sites, by name."""
SIDE_WORDS = {"l": "l", "lt": "l", "left": "l", "r": "r", "rt": "r", "right": "r"}
"""The side, `l` or `r`, that each of these words in a label stands for."""
_IGNORED_WORDS = (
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
"""Words in a label that say nothing of which muscle it is."""


def channel_and_side(label: str) -> tuple[str, str | None]:
    """Return a label's bare name and its side, which is None if it has none: `Tib_Ant_R` gives `tibant` and `r`.

    The bare name is in lower case, without the side, separators, or words such as `emg`.
    """
    words = re.findall(r"[a-z0-9]+", label.lower())
    side = next((SIDE_WORDS[word] for word in words if word in SIDE_WORDS), None)
    name = "".join(word for word in words if word not in SIDE_WORDS and word not in _IGNORED_WORDS)
    return name, side


def site_of(label: str) -> str | None:
    """Return the name of the site that a laboratory's label stands for, or None if it is not known."""
    name, _ = channel_and_side(label)
    for site, patterns in SITES.items():
        if re.fullmatch(patterns.labels, name):
            return site
    return None


def muscles_under(site: str, side: str, muscles: Iterable[str]) -> list[str]:
    """Return those of a body's muscles that lie under a site on one side, `l` or `r`."""
    on_side = [muscle for muscle in muscles if muscle.endswith(f"_{side}")]
    return [muscle for muscle in on_side if re.fullmatch(SITES[site].muscles, channel_and_side(muscle)[0])]

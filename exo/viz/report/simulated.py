"""Say what a run simulated, in a clinician's words, for the top of its report.

A run simulates either one person or a population. In a population, each episode has a different patient, who is drawn
from ranges, from families of diagnoses, or from both.

The functions here share three arguments:

- `metadata` is that of the recording of the run's last condition, which is the assisted one if there is a device.
- `settings` is the run's `config.toml`.
- `ranges` holds the lowest and the highest value of each trait of the patients, such as `tempo` or `slope`. For one
  person, the two are equal.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from exo.analysis.ability import course_in_words
from exo.analysis.steady import SIDES
from exo.body.bounds import read_ends
from exo.body.exam import SUPPORTS
from exo.body.names import in_words
from exo.body.patients import TRAITS, by_key
from exo.body.population import STRENGTH_RANGES
from exo.body.presets import benjasim_body
from exo.body.strength import groups_in_words, sides_in_words
from exo.recording.migrations.reports import healthy_is_at_the_usual_task
from exo.recording.run import Run
from exo.user_code import short_name
from exo.viz.impairment import changed_muscles, describe_muscles, in_groups, walked_body, weak_sides
from exo.viz.labels import WORDING, counted, split_side, title
from exo.viz.style import LABELS

EARLIER_HEALTHY = (
    "Healthy muscles and no device. An earlier version recorded it at the usual mass and tempo on level ground, "
    "whatever the patient's were."
)
"""The description of a healthy condition that was not recorded at the patient's mass, tempo and slope."""
NO_CONTRACTURES = "No muscle is shortened."
"""The words for a body that has no contracture, which is a permanent shortening of a muscle."""
STEPS_PER_STRIDE = 2
"""A stride is one step with each leg."""


def what_was_simulated(run: Run) -> list[tuple[str, str]]:
    """Return headings, each with a sentence or two, on a run's person, impairment, task, device and conditions."""
    condition = run.conditions[-1]
    metadata = run.metadata(condition)
    settings = run.settings
    ranges = _trait_ranges(run, metadata)
    facts = {"Person": _person(metadata, settings)}
    population = run.model.get("population", {})
    if "family" in population:
        facts |= _clinic_impairments(metadata)
        if population.keys() & STRENGTH_RANGES:
            shares = _population_impairments(ranges)
            facts["Besides the exam"] = f"{shares['Strength']} {shares.get('Activation', '')}".strip()
    elif metadata.get("patients"):
        facts |= _population_impairments(ranges)
    else:
        facts |= _person_impairments(run, condition, metadata)
    facts["Task"] = _task(metadata, ranges, settings)
    facts["Device"] = _device(metadata, ranges, settings)
    if metadata.get("orthosis"):
        facts["Worn by the patient"] = _orthosis(metadata["orthosis"])
    if support := run.model.get("support"):
        facts["Held by the patient"] = f"{SUPPORTS[support].capitalize()}. The arm's energy is not counted."
    if "walker_policy" in metadata:
        facts["Walker"] = f"{_policy_name(metadata['walker_policy'])}, trained elsewhere. Its samples are not counted."
    if "own_terms" in metadata:
        facts["Added terms"] = f"{', '.join(metadata['own_terms'])}."
    if len(run.conditions) > 1:
        facts |= {LABELS[name]: WORDING["conditions"][name] for name in run.conditions}
        if "healthy" in run.conditions and ranges and healthy_is_at_the_usual_task(metadata):
            facts[LABELS["healthy"]] = EARLIER_HEALTHY
    return list(facts.items())


def _trait_ranges(run: Run, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the lowest and the highest value of each trait that the run's model gives its patients."""
    model = run.model
    if "population" not in model:
        return {trait: [value, value] for trait, value in model.get("patient", {}).items()}
    population = model["population"]
    ranges: dict[str, Any] = {}
    for key, bounds in (STRENGTH_RANGES | by_key(TRAITS)).items():
        ranges[key] = read_ends(key, population.get(key, bounds.usual), bounds.lowest, bounds.highest)
    if "family" in population:
        ranges["slope"] = _range_over_patients(metadata, "slope")
    return ranges


def _person(metadata: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """Return sentences on how many people walked, their mass, their number of muscles and any unusual body."""
    masses = metadata.get("episode_mass_kg") or [metadata["body_mass_kg"]]
    mass = _span([min(masses), max(masses)], ".0f")
    patients = metadata.get("patients")
    who = f"{counted(len(patients), 'unseen patient')}, one an episode," if patients else "One person"
    words = f"{who} of {mass} kg, with {counted(len(metadata['f0']), 'muscle')}."
    if metadata.get("body_hash") == benjasim_body("former").digest:
        words += " The body is benjaSIM's former one, which has no toe joints."
    if settings.get("like_myoleg", False):
        words += " The body has MyoLeg's soles and rigid tendons, and the walkers were trained for that."
    return words


def _clinic_impairments(metadata: Mapping[str, Any]) -> dict[str, str]:
    """Return the facts on a clinic's patients, which count those in each family of diagnoses."""
    counts = Counter(in_words(patient["family"]) for patient in metadata["patients"])
    families = ", ".join(f"{family} ({count})" for family, count in sorted(counts.items()))
    return {
        "Families": f"{families.capitalize()}.",
        "Exams": "Each has their own grades, spasticity and range, on either side. patients.csv lists them.",
    }


def _population_impairments(ranges: Mapping[str, Any]) -> dict[str, str]:
    """Return the facts on patients whose impairments are drawn from ranges."""
    strength = (
        f"In each patient, {_span(ranges['weak_groups'], '.0f')} muscle groups keep "
        f"{_span(ranges['group_f0'], '.0%')} of their strength, and the others {_span(ranges['body_f0'], '.0%')}."
    )
    facts = {"Weak side": "It differs from patient to patient.", "Strength": strength, "Contractures": NO_CONTRACTURES}
    slowing = ranges["activation_time"]
    if set(slowing) != {1}:
        facts["Activation"] = f"Muscles take {_span(slowing, 'g')} times as long as usual to activate."
    return facts


def _person_impairments(run: Run, condition: str, metadata: Mapping[str, Any]) -> dict[str, str]:
    """Return the facts on one person's impairments. Those with nothing to say are left out."""
    changes = changed_muscles(run, condition)
    groups = metadata.get("groups", {})
    muscles = list(metadata["f0"])
    sides = weak_sides(run, condition)
    side_heading = "Affected side" if "affected" in sides.values() else "Weak side"
    contractures = describe_muscles("shortening", changes["shortening"], groups, muscles)
    if not contractures and not changes["range"]:
        contractures = NO_CONTRACTURES
    facts = {
        side_heading: sides_in_words(sides),
        "Strength": describe_muscles("f0", changes["f0"], groups, muscles) or "Normal.",
        "Whole groups": groups_in_words(*walked_body(run, condition)),
        "Contractures": contractures,
        "Passive range": "; ".join(f"{name} {degrees}°" for name, degrees in changes["range"].items()),
    }
    if changes["spasticity"]:
        # Giving every spastic muscle the same value names them all together, whatever their grades.
        [spastic_muscles] = in_groups(dict.fromkeys(changes["spasticity"], 1), 0, groups, muscles).values()
        facts["Spasticity"] = f"In the {spastic_muscles}."
    if condition != "healthy":
        scores = run.model.get("selective", {})
        facts["Selective control"] = "; ".join(f"{in_words(group)} {score:g} of 2" for group, score in scores.items())
    sore = [name.replace("_load", "").replace("medial", "knee_medial") for name in metadata.get("pain", {})]
    facts["Pain under load"] = "; ".join(map(title, sore))
    prosthesis_side = run.model.get("prosthesis", {}).get("side")
    if prosthesis_side and condition != "healthy":
        facts["Prosthesis"] = f"Below the knee ({prosthesis_side}), in place of the ankle's muscles."
    facts["Activation"] = describe_muscles("activation_time", changes["activation_time"], groups, muscles)
    return {heading: words for heading, words in facts.items() if words}


def _task(metadata: Mapping[str, Any], ranges: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """Return sentences on the motion, the ground, the start, and any push or harness."""
    words = f"{_motion(metadata, ranges, settings)}, {_ground(ranges.get('slope', [0, 0]))}."
    if "course" in metadata:
        words = f"{course_in_words({'name': metadata['activity'], **metadata['course']}).capitalize()}."
        if settings.get("reference"):
            words += f" It follows {PurePath(settings['reference']).name}."
    push = [metadata["push"]] if metadata.get("push") else ranges.get("push", [0])
    if any(push):
        words += f" A push of {_span(push, 'g')} N comes halfway through."
    if metadata.get("from_standing"):
        words += " Each episode starts from standing."
    if metadata.get("support"):
        words += f" A harness lifts {metadata['support']:.0%} of the weight."
    return words


def _motion(metadata: Mapping[str, Any], ranges: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """Return what the walker was asked to do, as in "Walking at 1.22 m/s and 110 steps a minute"."""
    patients = metadata.get("patients")
    if patients and "walk_m_s" in patients[0] and not metadata["task"]["speed"]:
        usual_speeds = _span(_range_over_patients(metadata, "speed_m_s"), ".2f")
        return f"Setting off, changing pace and stopping, about usual speeds of {usual_speeds} m/s"
    motion = f"Following {PurePath(settings['reference']).name}" if settings.get("reference") else "Walking"
    if metadata["cyclic"] and "reference_speed" in metadata:
        tempos = ranges.get("tempo", [1, 1])
        steps_per_minute = 60 * STEPS_PER_STRIDE / metadata["stride_s"]
        speeds = _span([metadata["reference_speed"] * tempo for tempo in tempos], ".2f")
        cadences = _span([steps_per_minute * tempo for tempo in tempos], ".0f")
        motion += f" at {speeds} m/s and {cadences} steps a minute"
    return motion


def _ground(slopes: Sequence[float]) -> str:
    """Return the words for ground whose slope lies between these two angles, in degrees."""
    lowest, highest = slopes
    if lowest != highest:
        return f"on slopes of {_span(slopes, '+g')}°, uphill being positive"
    if lowest > 0:
        return f"{lowest:g}° uphill"
    if lowest < 0:
        return f"{-lowest:g}° downhill"
    return "on level ground"


def _device(metadata: Mapping[str, Any], ranges: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """Return sentences on the device's mass, its parts and its controller."""
    device = metadata.get("device")
    if not device and not metadata["exo_coordinates"]:
        return "No device is worn."
    if device:
        mass_kg = sum(metadata["device_masses"].values())
        timing = {"frequency": device["control"]["frequency"], "delay": device["sensors"]["delay"]}
    else:  # The recording holds no device file, so the device is the one that the run's settings describe.
        mass_kg = metadata["mass_kg"] - metadata["body_mass_kg"]
        timing = settings.get("exo", {})
    parts = ", and ".join(_device_parts(metadata)) or "no motor or spring"
    words = f"{mass_kg:.3g} kg, with {parts}."
    controller = metadata.get("controller")
    if controller and "frequency" in timing:
        controller_name = WORDING["controllers"].get(controller, f"the controller {_policy_name(controller)}")
        delays_ms = [1000 * (timing["delay"] + extra) for extra in ranges.get("extra_delay", [0, 0])]
        words += f" The motors are commanded {timing['frequency']:g} times a second by {controller_name},"
        words += f" from sensor readings {_span(delays_ms, '.0f')} ms old."
    return words


def _device_parts(metadata: Mapping[str, Any]) -> list[str]:
    """Return a phrase for each kind of part that the device has, such as "springs at both ankles"."""
    phrases = []
    motor_coordinates = list(metadata.get("motors", metadata["exo_coordinates"]))
    if motor_coordinates:
        phrases.append(f"motors of {metadata['max_torque']:.3g} Nm at {_joints_in_words(motor_coordinates)}")
    device = metadata.get("device") or {}
    for kind in ("spring", "damper", "lock"):
        joints = [part["joint"] for part in device.get(kind, ())]
        if not joints:
            continue
        # In a device file, "hip" means flexion. As a prefix it would match the hip's adduction too.
        prefixes = tuple("hip_flexion" if joint == "hip" else joint for joint in joints)
        coordinates = [name for name in metadata["exo_coordinates"] if name.startswith(prefixes)]
        phrases.append(f"{kind}s at {_joints_in_words(coordinates)}")
    return phrases


def _orthosis(orthosis: Mapping[str, Any]) -> str:
    """Return a sentence on the brace that the patient wears with or without the device."""
    words = f"{orthosis['description'] or 'An orthosis'}: {sum(orthosis['masses'].values()):.3g} kg"
    if orthosis["coordinates"]:
        words += f", at {_joints_in_words(orthosis['coordinates'])}"
    return f"{words}."


def _range_over_patients(metadata: Mapping[str, Any], trait: str) -> list[float]:
    """Return the lowest and the highest value of a trait among the patients who were recorded."""
    values = [patient[trait] for patient in metadata["patients"]]
    return [min(values), max(values)]


def _joints_in_words(coordinates: Sequence[str]) -> str:
    """Return the joints of these coordinates, as in "both hips and the left knee"."""
    sides_by_coordinate: dict[str, list[str]] = {}
    for name in coordinates:
        sideless, side = split_side(name)
        sides_by_coordinate.setdefault(sideless, []).append(side)
    phrases = []
    for coordinate, sides in sides_by_coordinate.items():
        joint = coordinate.split("_")[0]
        phrase = f"both {joint}s" if len(sides) > 1 else f"the {SIDES[sides[0]]} {joint}"
        if "adduction" in coordinate:
            phrase += " (sideways)"
        phrases.append(phrase)
    return " and ".join(phrases)


def _policy_name(source: str) -> str:
    """Return a short name for a controller or a policy, which the user gave as `python:` code or as a file's path."""
    if source.startswith("python:"):
        return short_name(source)
    return PurePath(source).name


def _span(ends: Sequence[float], format_spec: str) -> str:
    """Return a range as "LOW to HIGH", or as one number if its ends look the same in this format."""
    texts = [format(end, format_spec) for end in ends]
    return " to ".join(dict.fromkeys(texts))

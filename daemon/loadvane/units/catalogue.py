"""The units that loadvane knows."""

from enum import StrEnum
from typing import NamedTuple


class Quantity(StrEnum):
    POWER = "power"
    ENERGY = "energy"
    VOLUME = "volume"
    VOLUME_FLOW = "volume flow"
    MASS = "mass"
    MASS_FLOW = "mass flow"
    TEMPERATURE = "temperature"
    ANGLE = "angle"
    OTHER = "other"


class Unit(NamedTuple):
    symbol: str
    quantity: Quantity


class Entry(NamedTuple):
    unit: Unit
    formula: str  # in terms of DEFINITIONS; empty if it converts to nothing else
    spellings: list[str]
    partner: str  # an amount's rate per hour, or the amount that a rate adds up to


# Pint's own registry is slow to load, and takes a ton for a mass. Apparent and reactive power have
# dimensions of their own, because turning them into watts needs a power factor.
DEFINITIONS = """
hour = [time]
Wh = [energy]
VAh = [apparent_energy]
varh = [reactive_energy]
litre = [volume]
kg = [mass]
degree = [angle]
kelvin = [temperature]
celsius = kelvin; offset: 273.15
fahrenheit = 5 / 9 * kelvin; offset: 459.67 * 5 / 9
minute = hour / 60
second = hour / 3600
joule = Wh / 3600
Btu = 1055.05585262 * joule
gallon = 3.785411784 * litre
cubic_foot = 28.316846592 * litre
pound = 0.45359237 * kg
"""

# An amount's symbol, formula and other spellings; then the same rate per hour, and its other spellings.
_AMOUNTS = {
    (Quantity.ENERGY, Quantity.POWER): (
        ("Wh", "Wh", "watthour", "W", "watt"),
        ("kWh", "1e3 * Wh", "kilowatthour", "kW", "kilowatt kWh/h"),
        ("MWh", "1e6 * Wh", "megawatthour", "MW", "megawatt"),
        ("GWh", "1e9 * Wh", "gigawatthour", "GW", "gigawatt"),
        ("mWh", "1e-3 * Wh", "milliwatthour", "mW", "milliwatt"),
        ("VAh", "VAh", "voltamperehour", "VA", "voltampere"),
        ("kVAh", "1e3 * VAh", "kilovoltamperehour", "kVA", "kilovoltampere"),
        ("MVAh", "1e6 * VAh", "megavoltamperehour", "MVA", "megavoltampere"),
        ("varh", "varh", "", "var", "voltamperesreactive"),
        ("kvarh", "1e3 * varh", "", "kvar", "kilovoltamperesreactive"),
        ("Mvarh", "1e6 * varh", "", "Mvar", "megavoltamperesreactive"),
        ("ton-hour", "12e3 * Btu", "tonshour TRh RTh", "ton", "TR RT tonsrefrigeration tonref"),
        ("BTU", "Btu", "", "BTU/h", ""),
        ("kBtu", "1e3 * Btu", "kilobtu", "kBtu/h", "MBH"),
        ("MMBtu", "1e6 * Btu", "megabtu", "MMBtu/h", "MMBH"),
        ("therm", "1e5 * Btu", "thm", "therm/h", "therms/h"),
        ("Dth", "1e6 * Btu", "dekatherm decatherm", "Dth/h", ""),
        ("J", "joule", "joule", "J/h", ""),
        ("kJ", "1e3 * joule", "kilojoule", "kJ/h", ""),
        ("MJ", "1e6 * joule", "megajoule", "MJ/h", ""),
        ("GJ", "1e9 * joule", "gigajoule", "GJ/h", ""),
        ("Gcal", "4.1868e9 * joule", "", "Gcal/h", ""),
    ),
    (Quantity.VOLUME, Quantity.VOLUME_FLOW): (
        ("m³", "1e3 * litre", "cbm cubicmetre cubicmeter kL", "m³/h", "cmh cubicmeters/h cubicmetres/h"),
        ("L", "litre", "litre liter ltr", "L/h", "lph litres/h liters/h"),
        ("gal", "gallon", "gallon usgallon usgal", "gal/h", "gph gallons/h"),
        ("kgal", "1e3 * gallon", "", "kgal/h", ""),
        ("cf", "cubic_foot", "ft3 cuft cubicfeet cubicfoot scf", "cf/h", "ft3/h scfh cubicfeet/h"),
        ("ccf", "100 * cubic_foot", "hcf", "ccf/h", ""),
        ("Mcf", "1e3 * cubic_foot", "kcf", "Mcf/h", ""),
    ),
    (Quantity.MASS, Quantity.MASS_FLOW): (
        ("kg", "kg", "kilogram", "kg/h", "kilograms/h"),
        ("t", "1e3 * kg", "tonne", "t/h", "tonne/h tonnes/h"),
        ("lb", "pound", "pound poundsmass", "lb/h", "lbs/h pph pounds/h poundsmass/h"),
        ("klb", "1e3 * pound", "", "klb/h", "klbs/h kpph"),
    ),
}
# Symbol, quantity, formula, other spellings, and the amount that it adds up to.
_SINGLES = (
    ("L/s", Quantity.VOLUME_FLOW, "litre / second", "lps litres/s liters/s", "L"),
    ("L/min", Quantity.VOLUME_FLOW, "litre / minute", "lpm litres/min liters/min", "L"),
    ("m³/s", Quantity.VOLUME_FLOW, "1e3 * litre / second", "cubicmeters/s", "m³"),
    ("gpm", Quantity.VOLUME_FLOW, "gallon / minute", "gal/min gallons/min usgallons/min", "gal"),
    ("cfm", Quantity.VOLUME_FLOW, "cubic_foot / minute", "ft3/min cubicfeet/min", "cf"),
    ("kg/s", Quantity.MASS_FLOW, "kg / second", "kilograms/s", "kg"),
    ("°C", Quantity.TEMPERATURE, "celsius", "C Cel celsius degC degreeC degreesC degreescelsius", ""),
    ("°F", Quantity.TEMPERATURE, "fahrenheit", "F fahrenheit degF degreeF degreesF degreesfahrenheit", ""),
    ("K", Quantity.TEMPERATURE, "kelvin", "°K kelvin degK degreeskelvin", ""),
    ("°", Quantity.ANGLE, "degree", "deg degree degreesangular", ""),
    ("%", Quantity.OTHER, "", "percent pct %RH percentrelativehumidity", ""),
    ("V", Quantity.OTHER, "", "volt", ""),
    ("A", Quantity.OTHER, "", "amp ampere", ""),
    ("Hz", Quantity.OTHER, "", "hertz", ""),
    ("Pa", Quantity.OTHER, "", "pascal", ""),
    ("hPa", Quantity.OTHER, "", "mbar", ""),
    ("kPa", Quantity.OTHER, "", "kilopascal", ""),
    ("psi", Quantity.OTHER, "", "", ""),
    ("ppm", Quantity.OTHER, "", "", ""),
    ("lx", Quantity.OTHER, "", "lux", ""),
    ("m/s", Quantity.OTHER, "", "", ""),
    ("km/h", Quantity.OTHER, "", "kph", ""),
    ("mph", Quantity.OTHER, "", "", ""),
    ("W/m²", Quantity.OTHER, "", "", ""),
    ("kWh/m²", Quantity.OTHER, "", "", ""),
)


def _entries() -> list[Entry]:
    entries = []
    for (amount_of, rate_of), rows in _AMOUNTS.items():
        for amount, formula, spellings, rate, rate_spellings in rows:
            entries.append(Entry(Unit(amount, amount_of), formula, spellings.split(), rate))
            entries.append(Entry(Unit(rate, rate_of), f"{formula} / hour", rate_spellings.split(), amount))
    for symbol, quantity, formula, spellings, amount in _SINGLES:
        entries.append(Entry(Unit(symbol, quantity), formula, spellings.split(), amount))
    return entries


CATALOGUE = {entry.unit.symbol: entry for entry in _entries()}
AMOUNTS = frozenset(amount for amount, _ in _AMOUNTS)
RATES = frozenset(rate for _, rate in _AMOUNTS)

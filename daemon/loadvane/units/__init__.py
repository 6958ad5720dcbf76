"""Units as people write them, and conversion between them."""

from loadvane.units.catalogue import Quantity, Unit
from loadvane.units.conversion import Measure, UnitError, convert
from loadvane.units.spelling import find_unit, unit_in_name

__all__ = ["Measure", "Quantity", "Unit", "UnitError", "convert", "find_unit", "unit_in_name"]

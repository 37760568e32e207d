"""What makes each kind of figure."""

from collections.abc import Callable

from freerun.report.figures.by_cost import gain_by_cost
from freerun.report.figures.by_length import gain_by_length
from freerun.report.figures.charts import Chart
from freerun.report.figures.exposure import precision_by_step, quality_by_beam, recovery
from freerun.report.figures.learning import learning_curves
from freerun.report.figures.schedules import decoding_schedule, schedule_map, training_schedule
from freerun.report.figures.specs import FigureSpec, Kind
from freerun.report.results import Findings

CHARTS: dict[Kind, Callable[[FigureSpec, Findings], Chart]] = {
    "gain_by_length": gain_by_length,
    "gain_by_cost": gain_by_cost,
    "learning_curves": learning_curves,
    "precision_by_step": precision_by_step,
    "recovery": recovery,
    "quality_by_beam": quality_by_beam,
    "training_schedule": training_schedule,
    "decoding_schedule": decoding_schedule,
    "schedule_map": schedule_map,
}

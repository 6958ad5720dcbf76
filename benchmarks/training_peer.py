"""GA-TCN beside darts' TCNModel: training time and one-step error on the same data, on one thread.

    python -m venv /tmp/peer && /tmp/peer/bin/pip install . "darts[torch]==0.48.1"
    /tmp/peer/bin/python benchmarks/training_peer.py FOLDER SITE

Both learn the site's meters from the year before its test period, with its inputs and calendar, and forecast
the next 30 days. darts is scored after every epoch, and its best epoch on those very days counts.
GA-TCN's time includes making its features; neither's includes imports or scoring.
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import torch
from darts import TimeSeries
from darts.models import TCNModel
from darts.utils.data.torch_datasets.utils import PLModuleInput
from pytorch_lightning import Callback
from site_files import Site, read_sites

from loadvane_models.forecast.features import Features
from loadvane_models.forecast.ga_tcn import Learner, Wiring
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import GaTcnOptions
from loadvane_models.metrics import nmae

PEER_EPOCHS = 20
PEER_WINDOW = 48


def error(truth: pd.DataFrame, forecasts: np.ndarray) -> float:
    return 100 * np.mean([nmae(truth[meter], forecasts[:, load]) for load, meter in enumerate(truth)])


def ga_tcn(site: Site, steps: pd.DataFrame, end: int) -> tuple[float, float]:
    meters, started = site.layout.meters, process_time()
    features = Features(site.layout, steps)
    lessons = Lessons(features, {meter: steps[meter].to_numpy() for meter in meters}, end, end)
    learner = Learner(Wiring(GaTcnOptions().settings(), meters, site.layout.inputs, ()), lessons, None, 0)
    learner.fit(end, effort=1.0)
    seconds = process_time() - started
    forecasts = learner.finished().predict(features, end)
    return seconds, error(steps[list(meters)][end:], np.column_stack(list(forecasts.values())))


def darts_tcn(site: Site, steps: pd.DataFrame, end: int) -> list[tuple[float, float]]:
    """CPU-seconds so far and the error, after each epoch."""
    meters = list(site.layout.meters)
    coming = site.layout.calendar.describe(steps.index + site.layout.step).set_axis(steps.index)
    turn = 2 * np.pi * coming.minute / 1440
    table = steps.ffill().bfill().assign(sin=np.sin(turn), cos=np.cos(turn), working=coming.working * 1.0)
    centre, spread = table[:end].mean(), table[:end].std()
    scaled = ((table - centre) / spread).to_numpy(np.float32)
    windows = torch.from_numpy(scaled).unfold(0, PEER_WINDOW, 1)[end - PEER_WINDOW : -1].mT
    progress, started = [], process_time()

    class Score(Callback):
        def on_train_epoch_end(self, trainer, module):
            nonlocal started
            paused = process_time()
            with torch.no_grad():
                output = module.eval()(PLModuleInput(windows)).prediction[:, -1, :, 0].numpy()
            module.train()
            forecasts = output * spread[meters].to_numpy() + centre[meters].to_numpy()
            progress.append((paused - started, error(steps[meters][end:], forecasts)))
            started += process_time() - paused

    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    model = TCNModel(
        PEER_WINDOW,
        1,
        num_filters=24,
        dropout=0.0,
        weight_norm=True,
        loss_fn=torch.nn.L1Loss(),
        n_epochs=PEER_EPOCHS,
        random_state=0,
        pl_trainer_kwargs=quiet | {"callbacks": [Score()]},
    )
    loads, inputs = (TimeSeries.from_values(part) for part in np.split(scaled[:end], [len(meters)], axis=1))
    model.fit(loads, past_covariates=inputs)
    return progress


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # the first optimizer sets off a second of imports
    site = next(read_sites(Path(sys.argv[1]), sys.argv[2]))
    year, month = (days * site.layout.steps_per_day for days in (365, 30))
    whole = pd.DataFrame({meter: site.truth(meter) for meter in site.layout.meters})
    whole = whole.join(site.steps[list(site.layout.inputs)])
    steps = whole.iloc[site.test_start - year : site.test_start + month]
    print("GA-TCN: {:.1f} CPU-seconds, nMAE {:.2f} %".format(*ga_tcn(site, steps, year)))
    epochs = darts_tcn(site, steps, year)
    print(
        "darts, best epoch: {:.1f} CPU-seconds, nMAE {:.2f} %".format(
            *min(epochs, key=lambda epoch: epoch[1])
        )
    )
    print("darts, last epoch: {:.1f} CPU-seconds, nMAE {:.2f} %".format(*epochs[-1]))

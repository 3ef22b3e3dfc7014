"""The copies of its pipeline and assets that a run keeps from its start."""

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest, display_path, read_text
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._project.pipeline import Pipeline, PipelineLoader
from gauntlet._record.run import Run

PIPELINE_FILE = "pipeline.yaml"
ASSETS_FOLDER = "assets"


def frozen_assets(run: Run, config: Config) -> Assets:
    """Raises `GauntletError` if one of the run's frozen files has been changed."""
    start = run.state.start
    hashes = {f"{ASSETS_FOLDER}/{name}": frozen for name, frozen in start.asset_hashes.items()}
    for name, frozen in (hashes | {PIPELINE_FILE: start.pipeline_hash}).items():
        if digest(read_text(run.folder / name)) != frozen:
            raise GauntletError(
                f"{display_path(run.folder / name)} has changed since the run started; "
                "undo the change, or abort and start a new run"
            )
    return Assets(run.folder / ASSETS_FOLDER, config.plugins.asset_folders())


def frozen_pipeline(run: Run, config: Config, assets: Assets, *new_stages: str) -> Pipeline:
    """The run's pipeline, with the stages that it has been given since, and any `new_stages`."""
    loader = PipelineLoader(run.folder / PIPELINE_FILE, config, assets)
    added = [*(stage.text for stage in run.state.added), *new_stages]
    return loader.load(added, run.state.start.inserted)

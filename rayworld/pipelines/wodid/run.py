"""One WODID run: where its files lie, and the jobs that it hands out."""

from dataclasses import dataclass

from rayworld.base.fingerprint import digest
from rayworld.data.storage import Location
from rayworld.data.study import ARCHIVES
from rayworld.dreamer.jobs import GUIDE, DreamJob
from rayworld.explore.jobs import DATASET
from rayworld.pipelines.explore import recipes as explorations
from rayworld.pipelines.pipeline import Home
from rayworld.pipelines.wodid.recipes import Recipe
from rayworld.pipelines.wodid.settings import FROM_THE_BEST, WodidSettings
from rayworld.rollout.pixels.jobs import GuideJob, PlayJob

AGENT_GIF, PREDICTION_GIF, RETURN_CURVE = "agent.gif", "prediction.gif", "curve.json"


@dataclass(frozen=True)
class WodidRun:
    recipe: Recipe
    home: Home

    def folder_of(self, exploration: explorations.Recipe) -> Location:
        """Runs that would explore alike share one."""
        return self.home.out / ARCHIVES / digest(exploration.resolved.flat())

    @property
    def archive(self) -> Location | None:
        """The dataset that fills the replay first."""
        exploration = self.recipe.exploration
        return self.folder_of(exploration) / DATASET if exploration else self.recipe.given

    def guide_job(self) -> GuideJob | None:
        settings = self.recipe.settings
        if not (self.archive and any(map(settings.flat().get, FROM_THE_BEST))):
            return None
        most = min(settings.prefill_steps // 4, settings.steps - settings.prefill_steps)
        file = self.home.folder / GUIDE
        return GuideJob(env=settings.env, archive=self.archive, image=self.recipe.image, most_steps=most, file=file)

    def play_job(self, *, is_guided: bool, guide_steps: int) -> PlayJob:
        """An archive that has found no reward has no best trajectory to be guided by."""
        recipe, settings = self.recipe, self.recipe.settings
        about = {"settings": settings.flat(), "brightest": recipe.brightest}
        if not is_guided:
            settings = WodidSettings.from_flat(settings.flat() | dict.fromkeys(FROM_THE_BEST, 0))
        learner = DreamJob(
            folder=self.home.folder,
            relatives=self.home.relatives,
            about=about,
            archive=self.archive,
            guide=self.home.folder / GUIDE if is_guided and self.guide_job() else None,
            guide_steps=guide_steps,
            image=recipe.image,
            actions=recipe.actions,
            prefill_steps=settings.prefill_steps,
            steps=settings.steps,
            model=settings.model,
            train=settings.train,
            replay=settings.replay,
            seed=settings.seed,
        )
        return PlayJob(env=settings.env, game=settings.game, collect=settings.collect, learner=learner)

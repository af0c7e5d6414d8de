"""BlendedSkillTalk's ways to combine skills: one poly-encoder for all, or one for each."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from groundray.config import NetworkConfig
from groundray.data.spool import Spool, Subset
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.matching.chooser import Chooser
from groundray.matching.routing import Routed, skill_labels
from groundray.matching.skills import by_skill, debiased, mixed
from groundray.networks.classifier import LabelObjective
from groundray.systems.base import Step, Train
from groundray.systems.encoders import Dual, PolyConfig
from groundray.systems.plain import SMALL_ENCODER

Skill = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]  # it names a folder
_SKILLS = ("persona", "knowledge", "empathy", "blended")


class BlendedConfig(PolyConfig):
    blend: Literal["multi-task", "two-stage"] = "multi-task"
    weights: dict[Skill, Annotated[float, Field(ge=0)]] = dict.fromkeys(_SKILLS, 1.0)
    debias: bool = True
    classifier: NetworkConfig = SMALL_ENCODER


class BlendedSkills(Dual[BlendedConfig]):
    name = "blended-skills"
    defaults = BlendedConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config = self.config
        skills, held_out = by_skill(train, config.weights), by_skill(valid, config.weights)
        if config.blend == "multi-task":
            mix = mixed(train, config.weights)
            used = Subset(train, (position for own in skills.values() for position in own))
            learnt = Spool(debiased(mix, config.training.seed)) if config.debias else mix
            return [self.selector_step(), *self.matcher_steps("", learnt, valid, used)]
        if len(skills) < 2:
            raise GroundrayError(f"blend=two-stage needs two skills, and the data has {[*skills]}")
        objective = LabelObjective(
            config.classifier, list(skills), partial(skill_labels, list(config.weights))
        )
        steps = [
            self.selector_step(),
            Train("classifier", objective, config.classifier, mixed(train, config.weights), valid),
        ]
        for skill, positions in skills.items():
            own, checked = Subset(train, positions), Subset(valid, held_out.get(skill, []))
            steps += self.matcher_steps(f"{skill}-", own, checked, own)
        return steps

    def writer(self) -> Chooser:
        config = self.config
        if config.blend == "multi-task":
            return super().writer()
        classifier = self.classifier("classifier", config.classifier)
        return self.chooser(Routed(classifier, lambda skill: self.matcher(f"{skill}-")))

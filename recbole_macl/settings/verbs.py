"""The verbs, and the settings that each takes. The command line, ``--help`` and Python's signatures come from here."""

from dataclasses import dataclass
from importlib import import_module

from recbole_macl.settings.base import Settings


@dataclass(frozen=True)
class Verb:
    """Its function has the verb's name, and is in the module of that name in ``workflows/``."""

    summary: str
    settings_class: str  # module:Class, in this folder.
    # Whether it also takes the settings of train and the options of models.
    trains: bool = False

    @property
    def settings(self) -> type[Settings]:
        module, _, name = self.settings_class.partition(":")
        return getattr(import_module(f"{__package__}.{module}"), name)


VERBS = {
    "train": Verb("Train one model and evaluate it. This is the verb if none is given.", "train:TrainSettings", True),
    "convert": Verb("Turn a log, a catalogue and photos into a data set.", "convert:ConvertSettings"),
    "compare": Verb(
        "Run several models through one evaluator, and write tables and a report.", "study:CompareSettings", True
    ),
    "tune": Verb("Search for a model's best settings with Ray Tune.", "study:TuneSettings", True),
    "recommend": Verb("Recommend for new sessions from a trained run.", "serve:RecommendSettings"),
    "similar": Verb("List the items that are most like one item, or like each.", "serve:SimilarSettings"),
    "evaluate": Verb("Score a trained run on a later log, beside popularity.", "later:EvaluateSettings"),
    "update": Verb("Make a new run from an old one, new events and new items.", "later:UpdateSettings"),
    "serve": Verb("Answer requests for recommendations over HTTP.", "server:ServeSettings"),
    "export": Verb("Write a trained run as ONNX.", "serve:ExportSettings"),
}

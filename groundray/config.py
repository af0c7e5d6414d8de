"""Every setting that systems share, with its default."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from groundray.settings import Settings

# Besides each network's `base`, the settings that name a file or a folder.
PLACES = (
    *("index", "pool", "first_stage.model", "acts", "styles", "facts"),
    *("rerankers.backward", "rerankers.coherence", "rerankers.words"),
)
# The decoding settings that play no part until a search has ended.
RERANKING = (
    *("alpha", "passage_weight", "splice_tokens", "per_token", "mmi_weight", "ensemble"),
    *("safety", "repeat_words", "coherent", "consistent", "final_ranker"),
)


class DecodingConfig(Settings):
    """How a reply is searched for. Lengths count its tokens and the end token."""

    strategy: Literal["beam", "greedy", "sample", "consensus"] = "beam"
    beam_size: int = Field(10, ge=1, le=256)
    min_length: int = Field(5, ge=1)
    max_length: int = Field(80, ge=1)
    alpha: float = Field(1.0, ge=0, le=10)
    no_repeat_ngram_size: int = Field(0, ge=0)
    block_context: bool = False
    samples: int = Field(1, ge=1, le=256)
    temperature: float = Field(0.7, ge=0.01)
    top_k: int = Field(0, ge=0)
    top_p: float = Field(0.9, gt=0, le=1)
    seed: int = 0
    passage_weight: float = Field(0.1, ge=0, le=1)
    splice_tokens: int = Field(0, ge=0)
    per_token: bool = False
    mmi_weight: float = Field(0.0, ge=0, le=1)
    ensemble: Literal["none", "meteor", "bertscore"] = "none"
    safety: bool = False
    repeat_words: int = Field(0, ge=0)
    coherent: int = Field(0, ge=0)
    consistent: bool = False
    final_ranker: bool = False

    def searches(self) -> list[Self]:
        """`consensus` chooses among the replies of a beam search and of sampling.

        What matters only once a search has ended is left out, so that equal searches compare equal.
        """
        parts = ("beam", "sample") if self.strategy == "consensus" else (self.strategy,)
        return [self.model_copy(update=_NO_RERANKING | {"strategy": part}) for part in parts]

    @property
    def reranks(self) -> bool:
        """Whether a reply other than its search's best may be sent."""
        rerankers = _NO_RERANKING.keys() - {"alpha", "passage_weight", "splice_tokens"}
        in_use = any(getattr(self, key) != _NO_RERANKING[key] for key in rerankers)
        return in_use or self.strategy == "consensus"

    @property
    def width(self) -> int:
        """Hypotheses that one of `searches` keeps alive."""
        return {"beam": self.beam_size, "greedy": 1, "sample": self.samples}[self.strategy]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} exceeds max_length {self.max_length}")
        return self


_NO_RERANKING = DecodingConfig().model_dump(include=set(RERANKING))


class BaseConfig(Settings):
    """A pre-trained network: a folder, or a hub name with an optional `@revision`."""

    base: str
    max_tokens: int = Field(512, ge=32)


class NetworkConfig(BaseConfig):
    """A network that is fine-tuned. `batch_size` is global: workers share it."""

    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    warmup: float = Field(0.0, ge=0, le=1)
    weight_decay: float = Field(0.01, ge=0)
    max_grad_norm: float = Field(1.0, ge=0)
    dropout: bool = True


class WriterConfig(NetworkConfig):
    """With a `shape`, which changes the base's config.json, it starts from random weights."""

    shape: dict[str, Any] = Field(default_factory=dict)


class RerankersConfig(Settings):
    """What the rerankers and filters read. `decoding` turns each on."""

    backward: str | None = None  # None: the model's own, if it has one
    coherence: str | None = None
    words: str | None = None  # a file of further words and phrases that `safety` refuses
    toxicity: str | None = None  # a classifier that `safety` asks too
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    ranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"


class ReaderConfig(BaseConfig):
    """The instruction-tuned T5 that judges whether a passage answers the question."""

    base: str = "google/flan-t5-large"
    threshold: float | None = Field(None, ge=0, le=1)  # None: 0.6, or what training fitted
    yes_threshold: float = Field(0.96, ge=0.5, le=1)
    no_threshold: float = Field(0.8, ge=0.5, le=1)


class SupportConfig(BaseConfig):
    """The entailment model that judges whether a written reply follows from its passages."""

    base: str = "cross-encoder/nli-MiniLM2-L6-H768"
    threshold: float = Field(0.7, ge=0, le=1)


class FirstStageConfig(Settings):
    """A trained bi- or poly-encoder that passes only its best few passages on to the selector."""

    model: str | None = None
    passages: int = Field(4, ge=1)


class RepliesConfig(Settings):
    """What may be said, and the words of all that is not drawn from a passage."""

    quote_only: bool = False
    mention_persona: bool = True
    greeting: str = "Hello! What would you like to know?"
    thanks: str = "You're welcome. Is there anything else that I can help with?"
    farewell: str = "Goodbye!"
    handoff: str = "I understand that you would like to speak to a person."
    refusal: str = "Sorry, I don't know. I couldn't find that in the information I have."
    clarification: str = "Which of these applies to you?"
    condition: str = "Does this apply to you:"
    mention: str = "You mentioned:"
    affirmation: str = "Yes."
    denial: str = "No."


class TrainingConfig(Settings):
    workers: int = Field(1, ge=1)
    cpus_per_worker: float | None = Field(None, gt=0)
    gpus_per_worker: float = Field(1.0, gt=0, le=1)
    zero_stage: int = Field(1, ge=1, le=3)
    dropout: bool = True
    seed: int = Field(0, ge=0)
    max_steps: int | None = Field(None, ge=1)
    checkpoint_minutes: float = Field(10.0, ge=0)
    checkpoint_steps: int | None = Field(None, ge=1)
    keep_checkpoints: int = Field(1, ge=1)
    max_restarts: int = Field(3, ge=0)
    tensorboard: bool = True
    tracker: Literal["mlflow", "wandb"] | None = None
    rendezvous: Literal["auto", "tcp"] = "auto"
    deepspeed: dict[str, Any] = Field(default_factory=dict)


class ReplicaConfig(Settings):
    """One deployment. Resources left unset are chosen from the cluster's hardware."""

    min_replicas: int = Field(1, ge=1)
    max_replicas: int = Field(4, ge=1)
    batch_size: int = Field(32, ge=2)
    target_requests: float | None = Field(None, gt=0)
    upscale_seconds: float = Field(10, ge=0)
    downscale_seconds: float = Field(300, ge=0)
    cpus: float | None = Field(None, gt=0)
    gpus: float = Field(0.25, gt=0, le=1)
    threads: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _check_scaling(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError("min_replicas exceeds max_replicas")
        if (self.target_requests or 0) >= self.max_requests:
            raise ValueError("target_requests must be under twice batch_size, or it never scales")
        return self

    @property
    def max_requests(self) -> int:
        """One batch at work and one waiting."""
        return 2 * self.batch_size


class LimitsConfig(Settings):
    """The most that one HTTP request may hold or ask for."""

    body_bytes: int = Field(2 * 1024 * 1024, ge=1)
    messages: int = Field(1000, ge=1)
    message_characters: int = Field(32_000, ge=1)
    passages: int = Field(1000, ge=1)
    personas: int = Field(100, ge=1)
    pairs: int = Field(10_000, ge=1)
    beam_size: int = Field(32, ge=1)
    max_length: int = Field(512, ge=1)
    max_tokens: int = Field(16_384, ge=1)
    choices: int = Field(8, ge=1)


class ServingConfig(Settings):
    retrieval: ReplicaConfig = ReplicaConfig()
    generation: ReplicaConfig = ReplicaConfig()
    limits: LimitsConfig = LimitsConfig()
    max_requests: int | None = Field(None, ge=1)  # for each replica of the larger deployment
    ingress_replicas: int = Field(1, ge=1)
    timeout_seconds: float = Field(120, gt=0)
    drain_seconds: float = Field(25, ge=0)
    access_log: bool = False


class SystemConfig(Settings):
    exact: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"
    index: str | None = None
    first_stage: FirstStageConfig = FirstStageConfig()
    checks: bool = True
    reader: ReaderConfig = ReaderConfig()
    support: SupportConfig = SupportConfig()
    rerankers: RerankersConfig = RerankersConfig()
    replies: RepliesConfig = RepliesConfig()
    decoding: DecodingConfig = DecodingConfig()
    training: TrainingConfig = TrainingConfig()
    serving: ServingConfig = ServingConfig()

"""The load benchmark's peer: Ray Serve, CrossEncoder and generate(), each behind @serve.batch."""

import asyncio
from pathlib import Path
from typing import Any

import torch
from ray import serve
from sentence_transformers import CrossEncoder
from starlette.requests import Request
from stock_grounding import CROSS_ENCODER, choose
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from groundray.cluster.session import Cluster
from groundray.config import DecodingConfig
from groundray.decoding.history import VIEWS
from groundray.networks.pretrained import locate
from groundray.serving.app import replica_environment
from groundray.serving.placement import place
from groundray.systems.base import System


class Grounder:
    def __init__(
        self, folder: str, device: str, dtype: str, threads: int, batch: int, history: str | None
    ) -> None:
        # What the generator was trained to read: without it, replies differ in length.
        self._history = VIEWS[history] if history else lambda replies: []
        torch.set_num_threads(threads)
        self._model = CrossEncoder(folder, device=device, model_kwargs={"dtype": dtype})
        self.ground.set_max_batch_size(batch)

    @serve.batch(batch_wait_timeout_s=0.005)
    async def ground(self, turns: list[dict[str, Any]]) -> list[str]:
        return await asyncio.to_thread(self._prompts, turns)

    def _prompts(self, turns: list[dict[str, Any]]) -> list[str]:
        given = [
            (t["messages"][-1]["content"], t["persona"], [one["text"] for one in t["knowledge"]])
            for t in turns
        ]
        prompts = []
        for turn, own, choice in zip(turns, given, choose(self._model, given), strict=True):
            question, personas, passages = own
            said = [m["content"] for m in turn["messages"] if m["role"] == "assistant"]
            fields = [
                ("knowledge", passages[choice.passage]),
                ("persona", "" if choice.persona is None else personas[choice.persona]),
                *self._history(said),
                ("question", question),
            ]
            prompts.append("\n".join(f"{label}: {text}" for label, text in fields if text))
        return prompts


class Writer:
    def __init__(
        self, folder: Path, device: str, dtype: str, threads: int, batch: int, search: Any
    ) -> None:
        torch.set_num_threads(threads)
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=dtype).to(device)
        self._search: DecodingConfig = search
        self.write.set_max_batch_size(batch)

    @serve.batch(batch_wait_timeout_s=0.005)
    async def write(self, prompts: list[str]) -> list[str]:
        return await asyncio.to_thread(self._replies, prompts)

    @torch.inference_mode()
    def _replies(self, prompts: list[str]) -> list[str]:
        inputs = self._tokenizer(
            prompts, padding=True, truncation=True, max_length=512, return_tensors="pt"
        )
        tokens = self._model.generate(
            **inputs.to(self._model.device),
            num_beams=self._search.beam_size,
            min_new_tokens=self._search.min_length,
            max_new_tokens=self._search.max_length + 1,  # it counts BART's forced first token
            no_repeat_ngram_size=self._search.no_repeat_ngram_size,
            length_penalty=0.0,
            early_stopping=True,
        )
        return self._tokenizer.batch_decode(tokens, skip_special_tokens=True)


class Front:
    def __init__(self, grounder: Any, writer: Any) -> None:
        self._grounder, self._writer = grounder, writer

    async def __call__(self, request: Request) -> dict[str, str]:
        prompt = await self._grounder.ground.remote(await request.json())
        return {"reply": await self._writer.write.remote(prompt)}


def stock_app(system: System[Any], cluster: Cluster, dtype: str, batch: int) -> serve.Application:
    """It has groundray's threads, waiting policy, Serve switches and greatest replica counts."""
    device = "cuda" if cluster.uses_gpu(system.config.device) else "cpu"
    quiet = {"log_level": "WARNING", "enable_access_log": False}

    def deploy(kind: type, placement: Any, folder: Any, *others: Any) -> Any:
        return serve.deployment(
            num_replicas=1 if device == "cuda" else placement.max_replicas,
            max_ongoing_requests=4 * batch,
            logging_config=quiet,
            ray_actor_options={
                "num_cpus": placement.cpus,
                "num_gpus": placement.gpus,
                "runtime_env": {"env_vars": replica_environment()},
            },
        )(kind).bind(folder, device, dtype, placement.threads, batch, *others)

    retrieval, generation = place(system.config, cluster)
    history = getattr(system.config.generator, "history", None)
    front = serve.deployment(
        max_ongoing_requests=10_000, logging_config=quiet, ray_actor_options={"num_cpus": 0}
    )
    return front(Front).bind(
        deploy(Grounder, retrieval, str(locate(CROSS_ENCODER)), history),
        deploy(Writer, generation, system.part("generator"), system.config.decoding),
    )

"""A pretrained Hugging Face encoder, truncated after the last layer that the parser uses."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn

from fewglot.data.arrays import IntArray
from fewglot.data.batches import batch_by_tokens
from fewglot.errors import UserError, format_option
from fewglot.nn.int8 import quantize_linear_layers, supports_int8
from fewglot.parse.encoders.base import MAX_UNKNOWN_FRACTION, TokenizedSentences
from fewglot.parse.settings import EncoderSettings
from fewglot.runtime.device import Runtime
from fewglot.text.tokenization import has_letter

log = logging.getLogger(__name__)

_MAX_SUBWORDS = 512
_MAX_SUBWORDS_PER_WORD = 24
_BATCH_SUBWORDS = 1_200
_BATCH_OVERHEAD_SUBWORDS = 60
"""This many padding subwords cost about as much as one more batch."""
_MAX_CACHED_WORDS = 200_000
_MIN_SENTENCE_WORDS = 3


def count_layers(path: Path) -> int:
    """Return the number of Transformer layers of the model in `path`."""
    with _guard_model_loading(path):
        return int(transformers.AutoConfig.from_pretrained(path).num_hidden_layers)


class PretrainedEncoder:
    """A `WordEncoder` that pools the subword states of a BERT-like model."""

    def __init__(
        self,
        path: Path,
        settings: EncoderSettings,
        runtime: Runtime,
        int8: bool = False,
        *,
        ensure_prefix_space: bool = True,
    ) -> None:
        """Load the model in `path`. `int8` quantizes it if it is frozen and the CPU supports that.

        With `ensure_prefix_space`, each word is tokenized as it is after a space in running text.
        """
        int8 = int8 and supports_int8(runtime.device) and not settings.tuned_layers
        runtime = replace(runtime, uses_bfloat16=False) if int8 else runtime
        self.settings, self.runtime = settings, runtime
        with _guard_model_loading(path):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                path, add_prefix_space=True, split_special_tokens=True
            )
            model, loading_info = transformers.AutoModel.from_pretrained(
                path,
                num_hidden_layers=settings.layer,
                use_safetensors=True,
                dtype=torch.float32,
                # On a CPU, fused attention is the slower one in bfloat16.
                attn_implementation="eager" if runtime.device.type == "cpu" else None,
                output_loading_info=True,
            )
            if missing := [key for key in loading_info["missing_keys"] if "pooler" not in key]:
                raise ValueError(f"it has no weights for {min(missing)}")
            if model.config.is_encoder_decoder:
                raise ValueError("it has a decoder too")
            if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
                raise ValueError("its tokenizer files are missing")  # transformers ignores that
            self._word_prefix = _detect_word_prefix(self._tokenizer) if ensure_prefix_space else ""
            probe = self._tokenizer(["a"], is_split_into_words=True)
            word_positions = [
                index for index, word in enumerate(probe.word_ids()) if word is not None
            ]
        self._dtype = torch.float32
        if runtime.uses_bfloat16 and not settings.tuned_layers:
            self._dtype = torch.bfloat16
            _cast_to_bfloat16(model)
        if int8:
            quantize_linear_layers(model)
        self._model = model.to(runtime.device).eval().requires_grad_(False)
        self._prefix_ids = probe.input_ids[: word_positions[0]]
        self._suffix_ids = probe.input_ids[word_positions[-1] + 1 :]
        position_count = getattr(model.config, "max_position_embeddings", _MAX_SUBWORDS)
        max_length = min(_MAX_SUBWORDS, int(position_count) - 2)  # RoBERTa starts at position 2
        self._max_subwords = max_length - len(self._prefix_ids + self._suffix_ids)
        self._subword_cache: dict[str, list[int]] = {}
        self.width: int = model.config.hidden_size
        self.trainable_layers = nn.ModuleList()
        if settings.tuned_layers:
            module_lists = (
                module for module in model.modules() if isinstance(module, nn.ModuleList)
            )
            self.trainable_layers = next(module_lists)[-settings.tuned_layers :].requires_grad_(
                True
            )

    def check_language(self, language: str | None) -> None:
        """Accept any `language`."""

    def check_coverage(
        self, sentences: TokenizedSentences, language: str | None, name: str
    ) -> None:
        """Raise `UserError` if most words of `sentences` contain the unknown token."""
        unknown_id = self._tokenizer.unk_token_id
        unknown_flags = [
            [
                unknown_id in ids
                for word, ids in zip(words, subwords, strict=True)
                if has_letter(word)
            ]
            for words, subwords in zip(sentences, self._split_into_subwords(sentences), strict=True)
        ]
        fraction = sum(map(sum, unknown_flags)) / max(1, sum(map(len, unknown_flags)))
        if fraction > MAX_UNKNOWN_FRACTION:
            raise UserError(
                f"{name}: {fraction:.0%} of the words are unknown to the encoder, which was not "
                "trained on their script. Use aligned vectors: align raw text of this language "
                "with raw text of a treebank's language, and train a parser with that alignment's "
                f"directory as {format_option('encoder')}.",
                code="unknown_script",
            )
        long_sentences = (
            is_unknown for is_unknown in unknown_flags if len(is_unknown) >= _MIN_SENTENCE_WORDS
        )
        if uncovered_count := sum(
            sum(is_unknown) > MAX_UNKNOWN_FRACTION * len(is_unknown)
            for is_unknown in long_sentences
        ):
            log.warning(
                f"{name}: in {uncovered_count:,} sentences, the encoder knows few of the words."
            )

    def encode_sentences(
        self, sentences: TokenizedSentences, languages: Sequence[str | None] = ()
    ) -> list[Tensor]:
        """Return a (words, width) tensor for each of `sentences`. `languages` is ignored."""
        sentence_windows = [
            list(iterate_windows(subwords, self._max_subwords))
            for subwords in self._split_into_subwords(sentences)
        ]
        windows = list(chain(*sentence_windows))
        lengths = np.array([sum(map(len, window.subwords)) for window in windows])
        vectors: dict[int, Tensor] = {}
        with self.runtime.autocast():
            for rows in batch_by_tokens(lengths + 2, _BATCH_SUBWORDS, _BATCH_OVERHEAD_SUBWORDS):
                vectors.update(
                    zip(rows, self._encode_batch([windows[row] for row in rows]), strict=True)
                )
        ordered = (vectors.pop(row) for row in range(len(windows)))
        return [torch.cat([next(ordered) for _ in group]) for group in sentence_windows]

    def _split_into_subwords(self, sentences: TokenizedSentences) -> list[list[list[int]]]:
        """Return each word's subword IDs. A word without any (a soft hyphen) counts as unknown."""
        if len(self._subword_cache) > _MAX_CACHED_WORDS:
            self._subword_cache = {}
        cache = self._subword_cache
        if uncached := list(set(chain(*sentences)).difference(cache)):
            encoding = self._tokenizer(
                [[self._word_prefix + word] for word in uncached],
                is_split_into_words=True,
                add_special_tokens=False,
            )
            max_length = min(_MAX_SUBWORDS_PER_WORD, self._max_subwords // 4)
            unknown_ids = [self._tokenizer.unk_token_id or 0]
            pairs = zip(uncached, encoding.input_ids, strict=True)
            cache.update((word, ids[:max_length] or unknown_ids) for word, ids in pairs)
        return [[cache[word] for word in words] for words in sentences]

    def _encode_batch(self, batch: Sequence[SubwordWindow]) -> Sequence[Tensor]:
        rows = [
            torch.tensor([*self._prefix_ids, *chain(*window.subwords), *self._suffix_ids])
            for window in batch
        ]
        padding_id, device = self._tokenizer.pad_token_id or 0, self.runtime.device
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding_id)
        mask = torch.arange(ids.shape[1]) < torch.tensor([[len(row)] for row in rows])
        output = self._model(
            input_ids=ids.to(device), attention_mask=mask.to(device), output_hidden_states=True
        )
        layers = output.hidden_states[-self.settings.mixed_layers :]
        states = sum(layers[1:], layers[0].float()).flatten(0, 1) / len(layers)
        row_offsets = range(len(self._prefix_ids), ids.numel(), ids.shape[1])
        spans = np.concatenate(
            [
                window.compute_spans(offset)
                for window, offset in zip(batch, row_offsets, strict=True)
            ]
        )
        starts, sizes = torch.from_numpy(spans).to(device).unbind(dim=1)
        if self.settings.subwords == "first":
            sizes = torch.ones_like(sizes)
        offsets = sizes.cumsum(dim=0) - sizes
        indices = (starts - offsets).repeat_interleave(sizes)
        indices += torch.arange(len(indices), device=device)
        words = nn.functional.embedding_bag(indices, states, offsets, mode="mean")
        return torch.split(
            words.to(self._dtype), [len(window.subwords[window.output_slice]) for window in batch]
        )


def _detect_word_prefix(tokenizer: Any) -> str:
    """Return a space if the tokenizer ignores `add_prefix_space`, as ModernBERT's does."""
    first_word, both_words = tokenizer(["a", "a a"], add_special_tokens=False).input_ids
    for prefix in ("", " "):
        encoding = tokenizer([f"{prefix}a"], is_split_into_words=True, add_special_tokens=False)
        if first_word + encoding.input_ids == both_words:
            return prefix
    return ""


def _cast_to_bfloat16(model: Any) -> None:
    """Cast `model` except its embedding matrix, so that most of that is never read from disk."""
    embedding = model.get_input_embeddings()
    embedding.register_forward_hook(lambda _, __, vectors: vectors.bfloat16())
    for weights in model.parameters():
        if weights is not embedding.weight:
            weights.data = weights.data.bfloat16()


@contextmanager
def _guard_model_loading(path: Path) -> Iterator[None]:
    """Convert loading errors to `UserError`, and silence warnings about the truncated layers."""
    hf_logging: Any = transformers.logging
    level, had_progress_bars = hf_logging.get_verbosity(), hf_logging.is_progress_bar_enabled()
    hf_logging.set_verbosity_error()
    hf_logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, KeyError, AttributeError, TypeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(
            f"the directory contains no usable encoder ({cause}). Give one like BERT, with its "
            "tokenizer and with weights in safetensors.",
            code="invalid_encoder",
            parameter="encoder",
            path=path,
        ) from error
    finally:
        hf_logging.set_verbosity(level)
        if had_progress_bars:
            hf_logging.enable_progress_bar()


class SubwordWindow(NamedTuple):
    """A sliding window over a sentence that may exceed the encoder's maximum length."""

    subwords: Sequence[list[int]]
    """The subword IDs of each word in the window."""
    output_slice: slice
    """The words that take their vectors from this window. The others are context."""

    def compute_spans(self, offset: int) -> IntArray:
        """Return (output words, 2): first subword index plus `offset`, and subword count."""
        sizes = np.fromiter(map(len, self.subwords), int)
        return np.column_stack([offset + sizes.cumsum() - sizes, sizes])[self.output_slice]


def iterate_windows(subwords: Sequence[list[int]], max_subwords: int) -> Iterator[SubwordWindow]:
    """Yield overlapping windows of at most `max_subwords` that output each word exactly once.

    No word in `subwords` may be longer than a quarter of `max_subwords`.
    """
    if sum(map(len, subwords)) <= max_subwords:
        yield SubwordWindow(subwords, slice(None))
        return
    bounds = np.cumsum([0, *map(len, subwords)])
    next_word, margin = 0, max_subwords // 4
    while next_word < len(subwords):
        start = int(bounds.searchsorted(bounds[next_word] - margin))
        stop, inner_stop = (
            bounds.searchsorted(bounds[start] + [max_subwords, max_subwords - margin], "right") - 1
        )
        output_stop = stop if stop == len(subwords) else inner_stop
        yield SubwordWindow(subwords[start:stop], slice(next_word - start, output_stop - start))
        next_word = output_stop

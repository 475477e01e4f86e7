"""Tiny random-weight checkpoints on disk, with processors, that the harness's wrappers can load."""

import tokenizers
import transformers as tf

from support import tiny

_TURNS = (
    "{% for turn in messages %}<start>{{ turn.role }}\n"
    "{% if turn.content is string %}{{ turn.content }}{% else %}{% for part in turn.content %}"
    "{{ part.text if part.type == 'text' else 'PICTURE' }}{% endfor %}{% endif %}<end>\n"
    "{% endfor %}<start>assistant\n{% if enable_thinking %}<think>{% endif %}"
)
_QWEN_MARKS = ("<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>")


def save(kind, folder, **generation):
    """Write a checkpoint of a `model_type`, with `generation` in its generation config."""
    model = tiny.model(kind)
    model.generation_config.update(**generation)
    model.save_pretrained(folder)
    {"gemma3": _gemma, "mllama": _mllama}.get(kind, _qwen)(kind).save_pretrained(folder)
    return str(folder)


def _tokenizer(marks, **options):
    """One token a character, with `marks` from `tiny.IMAGE` on."""
    words = ["<pad>", "<start>", "<end>", "<unk>", "\n", *map(chr, range(32, 127))]
    words += [chr(0x3B1 + i) for i in range(tiny.IMAGE - 2 - len(words))]
    words += ["<think>", "</think>", *marks]
    core = tokenizers.Tokenizer(
        tokenizers.models.BPE({word: i for i, word in enumerate(words)}, [], unk_token="<unk>")
    )
    core.decoder = tokenizers.decoders.Fuse()
    core.add_tokens(["<think>", "</think>"])
    core.add_special_tokens(list(marks))
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        bos_token="<start>",
        eos_token="<end>",
        unk_token="<unk>",
        padding_side="left",
        **options,
    )


def _qwen(kind):
    third = kind.startswith("qwen3")
    processor = {"qwen2_vl": tf.Qwen2VLProcessor, "qwen2_5_vl": tf.Qwen2_5_VLProcessor}
    return processor.get(kind, tf.Qwen3VLProcessor)(
        image_processor=tf.Qwen2VLImageProcessor(patch_size=4),
        video_processor=tf.Qwen3VLVideoProcessor() if third else tf.Qwen2VLVideoProcessor(),
        tokenizer=_tokenizer(_QWEN_MARKS),
        chat_template=_TURNS.replace("PICTURE", "<|vision_start|><|image_pad|><|vision_end|>"),
    )


def _gemma(_):
    names = {"image_token": "<soft>", "boi_token": "<boi>", "eoi_token": "<eoi>"}
    return tf.Gemma3Processor(
        tf.Gemma3ImageProcessor(size={"height": 16, "width": 16}),
        _tokenizer(("<soft>", "<unused>", "<boi>", "<eoi>"), extra_special_tokens=names),
        chat_template=_TURNS.replace("PICTURE", "<boi>"),
        image_seq_length=4,
    )


def _mllama(_):
    return tf.MllamaProcessor(
        tf.MllamaImageProcessor(size={"height": 16, "width": 16}),
        _tokenizer(("<a>", "<b>", "<c>", "<|python_tag|>", "<|image|>")),
        chat_template=_TURNS.replace("PICTURE", "<|image|>"),
    )

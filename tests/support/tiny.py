"""Tiny random-weight models of real architectures, and inputs for them. Nothing is downloaded."""

import copy

import tokenizers
import torch
import transformers as tf

VOCABULARY = 120
IMAGE, VIDEO, IMAGE_START, IMAGE_END = range(VOCABULARY - 4, VOCABULARY)
WINDOW = 12
TEXT = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
SLIDING = {
    "sliding_window": WINDOW,
    "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
}
HYBRID = {
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
MROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 100, "mrope_section": [2, 3, 3]}}
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 16,
    "patch_size": 4,
}
QWEN_TOWER = {"depth": 2, "num_heads": 2, "patch_size": 4, "hidden_size": 32}
QWEN_TOKENS = {
    "image_token_id": IMAGE,
    "video_token_id": VIDEO,
    "vision_start_token_id": IMAGE_START,
    "vision_end_token_id": IMAGE_END,
}
QWEN_MERGER = {"out_hidden_size": 64, "intermediate_size": 32}
QWEN3_TOWER = QWEN_TOWER | QWEN_MERGER | {"num_position_embeddings": 16}
PIXTRAL = {
    "text_config": TEXT | {"model_type": "mistral", "sliding_window": None},
    "vision_config": TOWER | {"model_type": "pixtral", "image_size": 32},
    "image_token_index": IMAGE,
    "vision_feature_layer": -1,
}
SMOL = {
    "text_config": TEXT | {"model_type": "llama"},
    "vision_config": TOWER,
    "image_token_id": IMAGE,
    "pad_token_id": 0,
}


def _qwen(text, tower):
    return {"text_config": TEXT | MROPE | text, "vision_config": tower, **QWEN_TOKENS}


TEXT_MODELS = {
    "gemma3_text": TEXT | SLIDING,
    "llama": TEXT,
    "mistral": TEXT | {"sliding_window": WINDOW},
    "qwen2": TEXT | SLIDING | {"use_sliding_window": True},
    "qwen3": TEXT,
    "qwen3_moe": TEXT | EXPERTS,
    # The engine shares no cache for these: attention sinks, convolutions, positions in a table.
    "gpt_oss": TEXT | SLIDING | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "lfm2": TEXT | {"layer_types": ["conv", "full_attention", "conv"]},
    "gpt2": {"vocab_size": VOCABULARY, "n_embd": 32, "n_layer": 2, "n_head": 2},
}
VISION_MODELS = {
    "gemma3": {
        "text_config": TEXT | SLIDING,
        "vision_config": TOWER,
        "mm_tokens_per_image": 4,
        "image_token_index": IMAGE,
        "boi_token_index": IMAGE_START,
        "eoi_token_index": IMAGE_END,
    },
    "idefics3": SMOL,
    "internvl": {
        "text_config": TEXT | {"model_type": "qwen2"},
        "vision_config": TOWER,
        "image_token_id": IMAGE,
    },
    "llava": PIXTRAL | {"vision_feature_select_strategy": "full"},
    "mistral3": PIXTRAL | {"spatial_merge_size": 1},
    "mllama": {
        "text_config": TEXT | {"num_hidden_layers": 4, "cross_attention_layers": [1, 3]},
        "vision_config": TOWER
        | {"num_global_layers": 1, "intermediate_layers_indices": [0], "vision_output_dim": 64},
        "image_token_index": VOCABULARY,
    },
    "qwen2_5_vl": _qwen({}, QWEN_TOWER | QWEN_MERGER | {"fullatt_block_indexes": [1]}),
    "qwen2_vl": _qwen({}, QWEN_TOWER | {"embed_dim": 32, "hidden_size": 64}),
    "qwen3_vl": _qwen({}, QWEN3_TOWER | {"deepstack_visual_indexes": [0, 1]}),
    "qwen3_vl_moe": _qwen(EXPERTS, QWEN3_TOWER | {"deepstack_visual_indexes": [0]}),
    "smolvlm": SMOL,
    # Recurrent layers: no shared cache.
    "qwen3_5": _qwen(HYBRID | {"head_dim": 64}, QWEN3_TOWER),
}


def model(kind, **changes):
    """Build a model of a `model_type`, with weights under which every token and pixel matters."""
    options = copy.deepcopy((TEXT_MODELS | VISION_MODELS)[kind] | changes)
    auto = tf.AutoModelForImageTextToText if kind in VISION_MODELS else tf.AutoModelForCausalLM
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        built = auto.from_config(tf.AutoConfig.for_model(kind, **options)).eval()
        for weight in built.parameters():  # gates and projectors often start at zero
            if weight.dim() > 1:
                weight.normal_(0, weight[0].numel() ** -0.5)
            else:
                weight.add_(0.3 * torch.randn_like(weight))
    return built


def inputs(kind, length, images=0):
    """Make a prompt of `length` random words after `images` random pictures, as processors do."""
    random = torch.Generator().manual_seed(100 * length + images)
    marks, pictures = _pictures(kind, images, random) if images else ([], {})
    words = torch.randint(3, IMAGE, (length,), generator=random).tolist()
    ids = torch.tensor([[1, *marks, *words]])
    prompt = {"input_ids": ids, "attention_mask": torch.ones_like(ids), **pictures}
    if kind == "gemma3":
        prompt["token_type_ids"] = (ids == IMAGE).long()
    elif kind.startswith("qwen") and kind in VISION_MODELS:
        prompt["mm_token_type_ids"] = (ids == IMAGE).long()
    elif kind == "mllama" and images:
        seen = torch.zeros(1, ids.shape[1], images, 4, dtype=torch.long)
        seen[:, 1:, -1, :2] = 1  # two of the last picture's four tiles
        prompt["cross_attention_mask"] = seen
    return prompt


def _pictures(kind, count, random):
    """Return the tokens that stand for `count` pictures, and the vision tower's inputs."""

    def pixels(*shape):
        return torch.randn(*shape, generator=random)

    def marks(tokens):
        return [IMAGE_START, *[IMAGE] * tokens, IMAGE_END] * count

    if kind.startswith("qwen"):
        grids = torch.tensor([[1, 4, 6]] * count)
        return marks(6), {"pixel_values": pixels(24 * count, 96), "image_grid_thw": grids}
    if kind in ("llava", "mistral3"):
        sizes = torch.tensor([[8, 12]] * count)
        return marks(6), {"pixel_values": pixels(count, 3, 8, 12), "image_sizes": sizes}
    if kind == "mllama":
        return [VOCABULARY] * count, {
            "pixel_values": pixels(1, count, 4, 3, 16, 16),
            "aspect_ratio_ids": torch.full((1, count), 2),
            "aspect_ratio_mask": torch.tensor([[[1, 1, 0, 0]] * count]),
        }
    batch = (1, count) if kind in ("idefics3", "smolvlm") else (count,)
    return marks(4), {"pixel_values": pixels(*batch, 3, 16, 16)}


CHAT_TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}:{% if turn.content is string %}{{ turn.content }}"
    "{% else %}{% for part in turn.content %}"
    "{{ part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}{% endif %}<eos>{% endfor %}assistant:"
)


def checkpoint(folder, kind="qwen3", template=CHAT_TEMPLATE, **changes):
    """Save a text model or Qwen2.5-VL with a tokenizer of single characters; return the path."""
    first = ["<pad>", "<bos>", "<eos>", "<think>", "</think>"]
    last = ["<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>"]
    letters = ["\n", *map(chr, range(32, 127)), *map(chr, range(0x3B1, 0x3C0))]
    vocabulary = {token: number for number, token in enumerate(first + letters + last)}
    characters = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], unk_token="?"))
    characters.decoder = tokenizers.decoders.Fuse()
    characters.add_special_tokens(first + last)
    processor = tf.PreTrainedTokenizerFast(
        tokenizer_object=characters, pad_token="<pad>", eos_token="<eos>", chat_template=template
    )
    if kind == "qwen2_5_vl":
        pictures = tf.Qwen2VLImageProcessor(patch_size=4)
        videos = tf.Qwen2VLVideoProcessor(patch_size=4)
        processor = tf.Qwen2_5_VLProcessor(pictures, processor, videos, chat_template=template)
    processor.save_pretrained(folder)
    model(kind, **changes).save_pretrained(folder)
    return str(folder)

"""Real transformers with small random weights, and a tokenizer for the toy reviews."""

import transformers

from toys import BAD, FILLER, GOOD

NAMES = {"id2label": {0: "neg", 1: "pos"}}
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}
SPECIAL = {"unk": "[UNK]", "pad": "[PAD]", "eos": "[SEP]", "cls": "[CLS]"}


def save_tokenizer(folder, template="[CLS] $A [SEP]", inputs=("input_ids", "attention_mask"), **options):
    import tokenizers

    vocabulary = {word: index for index, word in enumerate([*SPECIAL.values(), *GOOD, *BAD, *FILLER])}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    ends = [(each, vocabulary[each]) for each in ("[CLS]", "[SEP]")]
    core.post_processor = tokenizers.processors.TemplateProcessing(
        template, "[CLS] $A [SEP] $B:1 [SEP]:1", special_tokens=ends
    )
    named = {f"{kind}_token": each for kind, each in SPECIAL.items()}
    made = transformers.PreTrainedTokenizerFast(tokenizer_object=core, model_input_names=[*inputs], **named, **options)
    made.save_pretrained(folder)


def small(kind="bert", head="AutoModelForSequenceClassification", **settings):
    """A real architecture with random weights, and a tokenizer for the toy reviews, in the folder `m`."""
    transformers.set_seed(0)
    settings = {"vocab_size": 30, "pad_token_id": 1} | SIZES | NAMES | settings
    network = getattr(transformers, head).from_config(transformers.AutoConfig.for_model(kind, **settings)).eval()
    network.save_pretrained("m")
    save_tokenizer("m")
    return network

"""Make the table of British and American spellings from the one that comes with Whisper's checkpoints.

python scripts/build_spellings.py
"""

import json
import lzma
from pathlib import Path

from huggingface_hub import hf_hub_download

TABLE = Path(__file__).parent.parent / "plugins/benchbox_speech/spellings/british_to_american.json.xz"

pairs = json.loads(Path(hf_hub_download("openai/whisper-tiny", "normalizer.json")).read_bytes())
# A few entries hold stray markup or several words, which would put an error into a right transcript.
words = {british: american for british, american in pairs.items() if british.isalpha() and american.isalpha()}
TABLE.write_bytes(lzma.compress(json.dumps(words, sort_keys=True).encode()))
print(f"Kept {len(words)} of {len(pairs)} pairs.")

"""Small model folders, and the examples of the manual that use them."""

from pathlib import Path

import torch

from freerun.corpus.tokens import EOS
from freerun.models.storage import save_model, settings_for
from toys import ARCHITECTURES, number_pairs, sequences

MANUAL = (Path(__file__).parents[1] / "docs" / "translate.md").read_text()


def encoded(tokeniser, lines):
    return sequences([[*row, EOS] for row in tokeniser.encode(lines)])


def toy_folder(folder, subwords, kind="pre-norm", steps=0):
    """Trained on number words for `steps` updates, of which 100 give readable outputs."""
    torch.manual_seed(0)
    settings = settings_for(ARCHITECTURES[kind], subwords)
    model = settings.build().eval()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(steps):
        sources, targets = number_pairs(24, seed=step)
        source, target = encoded(subwords.source, sources), encoded(subwords.target, targets)
        hidden = model.teacher_force(model.encode(source), target)
        optimizer.zero_grad()
        model.loss(hidden, target.tokens, smoothing=0.1).backward()
        optimizer.step()
    folder.mkdir(exist_ok=True)
    save_model(model, settings, subwords, folder)
    return folder


def run_example(heading):
    """The names that the first Python example after a heading defines."""
    code = MANUAL.split(f"## {heading}\n")[1].split("```python")[1].split("```")[0]
    names = {}
    exec(code, names)
    return names

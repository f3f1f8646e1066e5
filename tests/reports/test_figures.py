import io
import warnings
from dataclasses import replace

from paleotype.evaluation.metrics import score
from paleotype.reports.figures import confusion_figure, drawable
from support.outcomes import answered, book_outcomes


def test_class_names_in_any_script_are_drawn_with_no_missing_glyph():
    names = ["устав", "نسخ", "देवनागरी", "楷書", "$x_{", "\U000f0001"]
    items = [replace(book_outcomes(n, [True])[0].item, label=name) for n, name in enumerate(names)]
    with warnings.catch_warnings(action="error"):
        confusion_figure(score([answered(item, item.label) for item in items])).savefig(io.BytesIO())
    texts, _ = drawable(names)
    assert (texts[0], texts[-1]) == ("устав", "<U+F0001>")

import numpy as np
import pytest
from pydantic import ValidationError

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.io import read
from petiole.io.labels import Layout, read_labels

SOIL, STEM, LEAF, EITHER = ("soil",), ("stem",), ("leaf",), ("stem", "leaf")


def text_file(path, rows, header=""):
    path.write_text(header + "".join(f"0.{i}1 1.5 2.5 {row}\n" for i, row in enumerate(rows)))
    return path


def ply_file(path, names, rows):
    properties = "".join(f"property float {name}\n" for name in f"x y z {names}".split())
    return text_file(
        path, rows, f"ply\nformat ascii 1.0\nelement vertex {len(rows)}\n{properties}end_header\n"
    )


def labels_of(path, layout):
    labels = read_labels(read(path), Layout.model_validate(layout), path)
    return [labels.sets[code] if code >= 0 else None for code in labels.codes], labels.instances.tolist()


def test_own_layout_with_unlabelled_and_partial_points(tmp_path):
    path = ply_file(tmp_path / "a.ply", "true_class true_instance", ["0 0", "nan nan", "2.5 0", "3 7", "5 8"])
    assert labels_of(path, "petiole") == ([None, None, None, LEAF, EITHER], [0, 0, 0, 7, 8])


def test_pheno4d(tmp_path):
    tomato = text_file(tmp_path / "T01_a.txt", ["0", "1", "2", "41"])
    assert labels_of(tomato, "pheno4d-tomato") == ([SOIL, STEM, LEAF, LEAF], [0, 0, 1, 40])
    maize = text_file(tmp_path / "M01_a.txt", ["0 0", "1 1", "2 1", "3 2"])
    assert labels_of(maize, "pheno4d-maize-collar") == ([SOIL, STEM, LEAF, LEAF], [0, 0, 1, 2])
    assert labels_of(maize, "pheno4d-maize-tip") == ([SOIL, EITHER, EITHER, EITHER], [0, 1, 1, 2])


@pytest.mark.parametrize(
    "names",
    ["confidence semanticLabel instanceLabel", "scalar_Confidence scalar_semanticlabel scalar_InstanceLabel"],
)
def test_planest3d_drops_doubtful_points(tmp_path, names):
    path = ply_file(tmp_path / "a.ply", names, ["6 1 1", "9 2 2", "5 2 3"])
    assert labels_of(path, "planest3d") == ([STEM, LEAF, None], [0, 1, 0])
    assert read_labels(read(path), Layout.model_validate("planest3d")).keep.tolist() == [True, True, False]


def test_sugar4d_has_partial_labels_and_counts_from_zero(tmp_path):
    path = ply_file(tmp_path / "a.ply", "label_semantic label_instance", ["0 -1", "1 -2", "2 0", "2 4"])
    assert labels_of(path, "sugar4d") == ([("soil", "stem"), EITHER, EITHER, EITHER], [0, 0, 1, 5])


def test_crops3d_and_last_straw_take_their_classes_from_the_user(tmp_path):
    crop = ply_file(tmp_path / "a.ply", "scalar_sf", ["0.0", "1.0"])
    with pytest.raises(UsageError, match="--classes"):
        labels_of(crop, "crops3d")
    assert labels_of(crop, {"preset": "crops3d", "classes": {0: "stem", 1: "leaf"}}) == ([STEM, LEAF], [0, 0])
    straw = text_file(tmp_path / "a.xyz", ["9 9 9 1 4", "9 9 9 2 0"], "//X Y Z R G B class instance\n")
    assert labels_of(straw, {"preset": "last-straw", "classes": {1: "leaf"}}) == ([LEAF, None], [4, 0])


def test_corrections_mend_only_the_named_file_and_never_change_it(tmp_path):
    mend = {"recode": {0: 1, 1: 0}, "merge_instances": {3: 2}, "drop_instances": [4]}
    layout = {"preset": "pheno4d-tomato", "corrections": {"bad.txt": mend}}
    bad, good = (text_file(tmp_path / name, list("01234")) for name in ("bad.txt", "not_bad.txt"))
    assert labels_of(bad, layout) == ([STEM, SOIL, LEAF, LEAF, None], [0, 0, 1, 1, 0])
    assert labels_of(good, layout) == ([SOIL, STEM, LEAF, LEAF, LEAF], [0, 0, 1, 2, 3])
    assert bad.read_bytes() == good.read_bytes()


def test_corrections_with_a_field_of_instances(tmp_path):
    path = ply_file(tmp_path / "a.ply", "true_class true_instance", ["2 0", "3 1", "3 2", "3 3"])
    mend = {"recode": {2: None}, "merge_instances": {2: 1}, "drop_instances": [3]}
    assert labels_of(path, {"corrections": {"a.ply": mend}}) == ([None, LEAF, LEAF, None], [0, 1, 1, 0])


def test_errors_list_what_there_is():
    with pytest.raises(CloudError, match="no field 'true_class'; its fields are organ"):
        read_labels(Cloud(np.eye(3), {"organ": np.ones(3)}), Layout())
    with pytest.raises(ValidationError, match="the presets are petiole, trees, pheno4d-tomato"):
        Layout.model_validate("pheno")

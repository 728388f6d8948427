import json
from pathlib import Path

import numpy as np
import pytest
from commands import column, measure, plant, rows, run, scan

from petiole import Cloud, write
from petiole.batch import Traits, plan_batch, run_batch
from petiole.batch.options import cloud_settings


def test_sizes_are_metric_only_when_units_are_stated():
    measure(scan("a.ply"), "-o", "unknown"), measure("a.ply", "-o", "stated", "--units", "cm")
    unknown, stated = rows("unknown/plants.csv")[0], rows("stated/plants.csv")[0]
    assert (unknown["unit"], stated["unit"]) == ("file", "m")
    assert float(stated["height"]) == pytest.approx(float(unknown["height"]) / 100)


def test_a_missing_field_fails_with_the_fields_that_there_are():
    assert run("traits", scan("a.ply"), "-o", "out") == 1
    assert "true_class" in rows("out/plants.csv")[0]["error"]


def test_units_that_make_the_plant_a_speck_get_a_warning(capsys):
    assert measure(scan("a.ply"), "-o", "out", "--units", "mm") == 0
    assert "Warning: a.ply: In the stated units" in capsys.readouterr().err


def test_bare_soil_has_a_row_but_is_no_plant(capsys):
    assert measure(scan("a.ply"), "-o", "out", "--classes", "1=soil") == 0
    assert "a.ply: 0 plants, 0 leaves" in capsys.readouterr().out
    assert "no_plant" in rows("out/plants.csv")[0]["flags"]


def test_a_later_run_adds_to_the_tables_and_a_repeated_one_does_not():
    measure(scan("a.ply"), "-o", "out"), measure(scan("b.ply"), "-o", "out"), measure("b.ply", "-o", "out")
    assert column("out/plants.csv", "file") == ["a.ply", "b.ply"]
    saved = json.loads(Path("out/run.json").read_text())
    assert [[item["file"] for item in one["inputs"]] for one in [saved, *saved["earlier_runs"]]] == [
        ["b.ply"],
        ["a.ply"],
    ]


def test_a_mistyped_name_leaves_no_row_after_the_next_run():
    assert measure("typo.ply", "-o", "out") == 1
    assert measure(scan("a.ply"), "-o", "out") == 0
    assert column("out/plants.csv", "file") == ["a.ply"]


def test_a_table_that_the_user_edited_is_kept():
    measure(scan("a.ply"), "-o", "out")
    Path("out/plants.csv").write_text("my notes")
    measure("a.ply", "-o", "out")
    assert Path("out/plants.csv.bak").read_text() == "my notes"


def test_metadata_joins_both_tables_and_gaps_are_named(capsys):
    scan("scans/a.ply"), scan("scans/b.ply")
    Path("scans/design.csv").write_text("file,genotype,height\na,007,tall\nc,wild,short\n")
    assert measure("scans", "-o", "out", "--metadata", "scans/design.csv") == 0
    assert column("out/plants.csv", "genotype") == ["007", ""]
    assert column("out/plants.csv", "meta_height") == ["tall", ""]
    assert {(row["file"], row["genotype"]) for row in rows("out/leaves.csv")} == {
        ("a.ply", "007"),
        ("b.ply", ""),
    }
    warnings = capsys.readouterr().err
    assert "no row for b.ply" in warnings and "not among the inputs: c" in warnings


def test_metadata_is_never_replaced_by_a_table():
    Path("plants.csv").write_text("file,genotype\na,wild\n")
    assert measure(scan("a.ply"), "-o", ".", "--metadata", "plants.csv") == 2
    assert Path("plants.csv").read_text() == "file,genotype\na,wild\n"


def test_file_and_class_names_stay_text_in_a_spreadsheet():
    assert measure(scan("=1+1,x.ply"), "-o", "out", "--classes", "1==2+2,2=stem,3=leaf") == 0
    assert set(column("out/leaves.csv", "file")) == {"'=1+1,x.ply"}
    assert int(rows("out/plants.csv")[0]["points_=2+2"]) > 0


def test_an_interrupted_run_leaves_tables_of_what_was_done():
    def interrupt(job, record):
        raise KeyboardInterrupt

    plan = plan_batch(
        [scan("a.ply"), scan("b.ply")], Path("out"), Traits("true_class", "true_instance", up="z")
    )
    with pytest.raises(KeyboardInterrupt):
        run_batch(plan, on_done=interrupt)
    assert column("out/plants.csv", "file") == ["a.ply"]


def test_a_folder_of_another_format_version_is_refused(capsys):
    measure(scan("a.ply"), "-o", "out")
    (record,) = Path("out/.petiole").glob("*.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 99}))
    assert measure("a.ply", "-o", "out") == 2
    assert "another version" in capsys.readouterr().err


def test_a_field_may_be_named_as_a_ply_header_or_an_editor_spells_it():
    fields = ["--label-field", "scalar_true_class", "--instance-field", "True Instance"]
    assert run("traits", scan("a.ply"), "-o", "out", "--up", "z", *fields) == 0
    assert len(rows("out/leaves.csv")) == plant().fields["true_instance"].max()


def test_labels_with_other_values_are_not_measured_as_a_plant_without_leaves():
    truth = plant().fields
    fitted = {"plant_organ": truth["true_class"] - 1, "leaflet_id": truth["true_instance"]}
    write(plant().with_fields(fitted), "a.ply")
    assert run("traits", "a.ply", "-o", "out", "--up", "z") == 1
    assert "--classes" in rows("out/plants.csv")[0]["error"]
    assert run("traits", "a.ply", "-o", "out", "--up", "z", "--classes", "1=stem,2=leaf") == 0


def test_classes_without_a_leaf_get_a_warning(capsys):
    assert measure(scan("a.ply"), "-o", "out", "--classes", "2=stem,3=leaves") == 0
    assert "no class is named 'leaf'" in capsys.readouterr().err


def test_scans_inside_the_results_folder_are_not_left_out_in_silence(capsys):
    scan("scans/day1/a.ply"), scan("scans/day2/b.ply")
    assert measure("scans", "-o", "scans/day2") == 0
    assert "b.ply" in capsys.readouterr().err
    assert measure("scans", "scans/day2", "-o", "scans/day2") == 0
    assert column("scans/day2/plants.csv", "file") == ["b.ply", "day1/a.ply"]


def test_a_layout_reads_one_column_of_labels_and_unlisted_values_are_named(capsys):
    truth = plant().fields
    labels = np.where(truth["true_instance"] > 0, truth["true_instance"] + 1, truth["true_class"] - 1)
    np.savetxt("a.txt", np.column_stack([plant().xyz, labels]), "%.6f %.6f %.6f %d")
    assert run("traits", "a.txt", "-o", "out", "--up", "z", "--layout", "pheno4d-tomato") == 0
    assert len(rows("out/leaves.csv")) == truth["true_instance"].max()

    by_hand = ["--label-field", "column_4", "--classes", "0=soil,1=stem,2=leaf"]
    assert run("traits", "a.txt", "-o", "out", "--up", "z", *by_hand) == 0
    assert "3, 4" in capsys.readouterr().err
    assert run("traits", "a.txt", "-o", "out", "--layout", "nonesuch") == 2


def test_a_folder_with_a_file_for_each_organ_is_one_plant(capsys):
    truth = plant().fields
    write(Cloud(plant().xyz[truth["true_class"] == 2]), "pot.1/stem.ply")
    for leaf in (1, 2, 3):
        write(Cloud(plant().xyz[truth["true_instance"] == leaf]), f"pot.1/leaf_{leaf}.ply")
    for _ in range(2):
        assert run("traits", "pot.1", "-o", "out", "--up", "z") == 0
    assert [(row["file"], row["blade_count"]) for row in rows("out/plants.csv")] == [("pot.1", "3")]
    assert "Skipping 1 input" in capsys.readouterr().out


def test_an_inventory_is_a_setting_that_can_be_stored_and_taken_over():
    Path("map.csv").write_text("x,y,dbh_cm\n1,2,30\n3,4,\n")
    task = Traits(**cloud_settings(boundary=(0, 0, 9), min_dbh=0.07, stem_map="map.csv"))
    stored = json.loads(json.dumps(task.describe(), allow_nan=False))["settings"]["inventory"]
    assert repr(Traits().with_settings({"inventory": stored}).inventory) == repr(task.inventory)


def test_the_console_counts_organs_and_counts_a_plant_once_however_often_it_is_scanned(capsys):
    scan("A/day1.ply"), scan("A/day2.ply")
    Path("design.csv").write_text("plant,line\nA,wild\n")
    assert measure("A", "-o", "out", "--classes", "1=soil,2=stem,3=boll", "--metadata", "design.csv") == 0
    bolls = column("out/organs.csv", "file").count("day1.ply")
    told = capsys.readouterr().out
    assert bolls and f"0 leaves, {bolls} boll" in told and "2 of 2 inputs done: 1 plant\n" in told

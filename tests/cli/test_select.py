import pytest


def test_logical_ids_map_to_physical_ones(cli):
    chosen = cli.json("select", "--on=8xT4", "--env=CUDA_VISIBLE_DEVICES=7,5,3", "--devices=2,0")
    assert (chosen["ids"], chosen["root"], chosen["physical"]) == ([2, 0], 2, [3, 7])
    assert (chosen["env"], chosen["warnings"]) == ({"CUDA_VISIBLE_DEVICES": "3,7"}, [])


def test_nothing_visible_is_an_answer_until_devices_are_asked_for(cli):
    hidden = ["--on=4xT4", "--env=CUDA_VISIBLE_DEVICES="]
    chosen = cli.json("select", *hidden)
    assert (chosen["ids"], chosen["root"]) == ([], None)
    assert cli.error("select", *hidden, "--devices=-1")["reason"] == "none_available"


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--on=4xT4", "--devices=1"], 'for device 1 write "1,"'),
        (["--on=4xT4", "--devices=0"], 'for device 0 write "0,"'),
        (["--on=4xT4", "--env=CUDA_VISIBLE_DEVICES=0-3"], "shows only 0"),
        (["--on=4xT4", "--env=CUDA_VISIBLE_DEVICES=[0,1]"], "shows no device"),
        (["--on=4xT4", "--env=CUDA_VISIBLE_DEVICES=GPU-3e"], "UUIDs of this hardware are unknown"),
        (["--on=4xT4", "--env=CUDA_VISIBLE_DEVICE=1"], "did you mean CUDA_VISIBLE_DEVICES"),
        (["--on=RTX_3090+RTX_4090", "--env=CUDA_VISIBLE_DEVICES=1"], "PCI_BUS_ID"),
        (["--on=trn1.32xlarge", "--devices=0,2"], "consecutive"),
    ],
)
def test_warnings(cli, arguments, words):
    (warning,) = cli.json("select", *arguments)["warnings"]
    assert words in warning
    done = cli.run("select", *arguments)
    assert done.returncode == 0 and "warning" in done.stderr and "warning" not in done.stdout


def test_a_count_of_one_is_plain_on_one_card(cli):
    assert cli.json("select", "--on=T4", "--devices=1")["warnings"] == []


def test_a_slice_of_no_known_card(cli):
    chosen = cli.json("select", "--on=2xA100_SXM", "--env=CUDA_VISIBLE_DEVICES=MIG-1234")
    assert (chosen["ids"], chosen["physical"], chosen["env"]) == ([0], [None], {"CUDA_VISIBLE_DEVICES": "MIG-1234"})

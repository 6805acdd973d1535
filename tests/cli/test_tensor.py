import pytest


@pytest.mark.parametrize(
    "arguments, elements, size",
    [
        (["FP32", "[3,224,224]"], 150528, 602112),
        (["torch.bfloat16", "3x224x224", "--batch=8"], 150528, 2408448),
        (["TYPE_INT64", "(5,)"], 5, 40),
        (["fp16"], 1, 2),
        (["FP32", "[]"], 0, 0),
        (["FP32", "[]", "--batch=3"], 0, 12),
        (["FP32", "[10]", "--batch=-4"], 10, 40),
        (["FP32", "[-1,3]"], None, None),
        (["BYTES", "[4]"], 4, None),
        (["int4", "[3,3]"], 9, 5),
        (["mxfp4", "[2,33]"], 66, 4 * (16 + 1)),
        (["nvfp4", "[2,32]"], 64, 32 + 4 + 4),
        (["fp8-block", "[129,128]"], 16512, 16512 + 2 * 4),
    ],
)
def test_sizes(cli, arguments, elements, size):
    tensor = cli.json("tensor", *arguments)
    assert (tensor["elements"], tensor["bytes"]) == (elements, size)


@pytest.mark.parametrize(
    "arguments, reason",
    [
        (["fp33"], "unknown_data_type"),
        (["FP32", "[3,-2]"], "bad_dim"),
        (["FP32", "[]", "--batch=-4"], "bad_dim"),
        (["FP32", "[]", "--batch=-1"], "bad_dim"),
        (["FP32", "[3,,4]"], "syntax"),
        (["FP32", f"[{2**61}]"], "overflow"),
        (["INT8", f"[{2**63}]"], "overflow"),
        (["INT8", f"[{2**62}]", "--batch=2"], "overflow"),
        (["INT8", "x".join("1" * 33)], "too_many_dims"),
    ],
)
def test_refusals(cli, arguments, reason):
    assert cli.error("tensor", *arguments)["reason"] == reason

"""Tensor sizes and catalog look-ups: the time of a call through the C ABI, and its allocations."""

from _harness import Table, duration, ours

CASES = {
    "bytes": "Bytes of a batch of FP32 tensors",
    "scaled bytes": "Bytes of an NVFP4 tensor",
    "instance": "Devices of an instance type",
    "no instance": "An unknown instance type",
    "accelerator": "Usable memory of an accelerator",
    "from platform": "A platform's name to an id",
    "to platform": "An id to a platform's name",
}


def main():
    own = ours("lookups")
    assert own["json allocations"] > 0, "the library's allocations are not being counted"
    table = Table("Sizes and look-ups")
    for case, title in CASES.items():
        count = own[f"{case} allocations"]
        table.row(title, duration(own[case]), "", f"{count:.0f} allocations in 1,000 calls", "none", count == 0)


if __name__ == "__main__":
    main()

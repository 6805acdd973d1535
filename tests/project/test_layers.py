"""Which code may include which."""

import re
from collections import Counter

ORDER = """base options profile tensor catalog mesh topology select triton model place hardware memory plan serve
    offload train planner launch import""".split()  # noqa: SIM905


def includes(folder):
    for path in sorted(folder.rglob("*.[ch]*")):
        for name in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.M):
            yield path, name


def test_every_folder_has_a_place(root):
    assert {path.name for path in (root / "src").iterdir() if path.is_dir()} == set(ORDER)


def test_a_folder_includes_only_those_above_it(root):
    for depth, folder in enumerate(ORDER):
        forbidden = {*ORDER[depth + 1 :], "accelplan", ".."}
        assert [
            (p.name, n) for p, n in includes(root / "src" / folder) if n.rpartition("/")[0].split("/")[0] in forbidden
        ] == []


def test_no_two_types_share_a_name(root):
    """The linker would keep one of their inline functions, with no word."""
    types = Counter()
    for path in (root / "src").rglob("*.?pp"):
        text = re.sub(r"(?ms)^namespace \{$.*?^\}  // namespace$", "", path.read_text())
        space = "".join(re.findall(r"(?m)^namespace (\S+) \{", text)[:1])
        types.update((space, name) for name in re.findall(r"(?m)^(?:struct|class) (\w+)(?: [^;{]+)? \{", text))
    assert len(types) > 100 and [name for name, count in types.items() if count > 1] == []


def test_serving_and_training_do_not_include_each_other(root):
    assert [(p.name, n) for p, n in includes(root / "src/train") if n.startswith("serve/")] == []


def test_only_its_own_files_name_an_engine_or_a_framework(root):
    homes = {"engines": root / "src/serve/engines", "frameworks": root / "src/train/frameworks"}
    names = [path.stem for kind in homes for path in (root / "data" / kind).glob("*.json")]
    asks = re.compile(r'"({0})"|::({0})\b|\bis_({0})|dynamic_cast'.format("|".join(names)), re.I)
    paths = [path for top in ("src", "capi", "cli") for path in (root / top).rglob("*.?pp")]
    found = {str(p.relative_to(root)) for p in paths if p.parent not in homes.values() and asks.search(p.read_text())}
    # The rank orders that the mesh API has by name, and the launchers that a training command must not start with.
    # A trainer's keys and files are named after the frameworks too.
    found -= {f"src/import/trainers/{name}.cpp" for name in ("options", "settings", "table")}
    assert found == {"src/mesh/rank_orders.cpp", "src/mesh/rank_orders.hpp", "src/launch/request.cpp"}


def test_a_plan_has_no_virtual_function(root):
    assert [path.name for path in (root / "src/plan").glob("*.hpp") if "virtual" in path.read_text()] == []


def test_the_command_line_sees_only_the_c_abi(root):
    inner = {n for _, n in includes(root / "cli") if n.split("/")[0] in {*ORDER, ".."} and "/" in n}
    # These use nothing else of the core, and it compiles its own copies.
    assert inner == {"../src/base/figures.hpp", "../src/base/replace_file.hpp"}


def test_only_the_commands_use_the_command_lines_other_folders(root):
    folders = {path.name for path in (root / "cli").iterdir() if path.is_dir()}
    for path, name in includes(root / "cli"):
        if path.parent.name != "commands" and name.split("/")[0] in folders:
            assert name.split("/")[0] == path.parent.name, path


def test_nlohmann_json_stays_out_of_headers(root):
    found = [p for top in ("src", "capi", "cli") for p, name in includes(root / top) if name.startswith("nlohmann")]
    assert found and all(path.suffix == ".cpp" for path in found)

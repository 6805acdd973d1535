"""What a host may do around the library. host.cpp has each mode, and fails when the answers differ."""

import re
import shutil
import subprocess

import jobs
import pytest


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_it_unloads_whole_and_loads_again(host):
    # AddressSanitizer keeps an exit handler for each load, so there its own search for leaks stands in for the count.
    host.succeed("reload", jobs.from_nothing(), 0 if host.is_sanitized else 3)


def test_a_child_works_whenever_it_is_forked(host):
    host.succeed("fork", jobs.from_nothing() + jobs.plans()[:1], 5 if host.is_sanitized else 40)


def test_no_static_variable_has_a_lock_for_a_fork_to_catch(host):
    """Use lasting<>() from base/lasting.hpp."""
    symbols = output("nm", "--demangle", host.library)
    assert "accelplan_version" in symbols and re.findall("guard variable for .*", symbols) == []


def test_it_works_while_the_process_exits(host):
    for script in jobs.from_nothing():
        host.succeed("exit", [script])


def test_two_copies_keep_apart(host):
    library = host.folder / "copy.so"
    shutil.copy(host.library, library)
    shutil.copy(host.library, f"{library}.other")
    env = {"LSAN_OPTIONS": "detect_leaks=0"}  # it would report the loader's list of global libraries
    host.succeed("copies", jobs.from_nothing() + jobs.plans()[:1], library=library, env=env)


@pytest.mark.parametrize("name", ["de_DE", "ps_AF"], ids=["a comma", "a mark of two bytes"])
def test_the_locale_changes_nothing(host, name):
    source = host.folder / "source"
    # The rules for sorting take seconds to compile, and the library calls nothing that uses them.
    kept = "LC_CTYPE LC_NUMERIC LC_MESSAGES LC_MONETARY LC_TIME LC_PAPER LC_NAME LC_ADDRESS LC_TELEPHONE LC_MEASUREMENT"
    parts = {"LC_COLLATE": "POSIX", **dict.fromkeys([*kept.split(), "LC_IDENTIFICATION"], name)}
    source.write_text("".join(f'{part}\ncopy "{origin}"\nEND {part}\n' for part, origin in parts.items()))
    output("localedef", "-i", source, "-f", "UTF-8", host.folder / f"{name}.UTF-8")
    scripts = jobs.loads(host.folder) + jobs.refusals() + jobs.plans() + jobs.launches()
    transcripts = host.run("locale", scripts, env={"LOCPATH": str(host.folder), "LC_ALL": f"{name}.UTF-8"})
    (site,) = (transcript.documents[0] for transcript in transcripts if transcript.name == "site.json")
    assert [each["usd_per_hour"] for each in site["instances"] if each["id"] == "rack-a"] == [2.5]

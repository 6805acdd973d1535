"""Threads that share handles. The sanitizers group runs this under ThreadSanitizer."""

import jobs
from exports import good_call, stand_in_driver
from script import FUNCTIONS


def test_threads_race_to_the_first_use(host):
    # The threads would share the builder, which is for one thread at a time.
    loads = [script for script in jobs.loads(host.folder) if not any(b"_builder_add" in call for call in script.calls)]
    assert len(loads) > 20
    host.succeed("threads", jobs.from_nothing() + loads, 3)


def test_threads_share_every_handle_that_they_only_read(host):
    readers = [name for name, function in FUNCTIONS.items() if not any(value.is_changed for value in function.inputs)]
    scripts = [good_call(name) for name in readers] + jobs.plans() + jobs.launches()
    host.succeed("threads", scripts, 3, env=stand_in_driver(host))

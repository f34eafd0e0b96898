import logging
import sys
import threading

import gp
from gp.runs.variables.silence import silence


def say(text):
    print(text)
    logging.getLogger("gp").warning(text)


def test_silences_that_overlap_drop_only_their_own_threads_output_and_then_end(capsys, caplog):
    def stay_silent(entered, leave):
        def work():
            with silence():
                say("hidden")
                entered.set()
                leave.wait()

        gp.Interpreter().do(work)

    stream, running = sys.stdout, []
    for _ in range(2):
        entered, leave = threading.Event(), threading.Event()
        thread = threading.Thread(target=stay_silent, args=(entered, leave))
        thread.start()
        entered.wait()
        running.append((thread, leave))
    say("during")
    for thread, leave in running:  # the first to begin is the first to end
        leave.set()
        thread.join()
    say("after")
    assert sys.stdout is stream
    assert capsys.readouterr().out.split() == caplog.messages == ["during", "after"]

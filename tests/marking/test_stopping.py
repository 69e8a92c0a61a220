import asyncio
import signal

from chainrule.marking.server import serve


def test_a_second_ctrl_c_does_not_reach_the_closed_loop():
    before = [signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM)]
    asyncio.run(serve(None, 0, ready=lambda port: signal.raise_signal(signal.SIGINT)))
    assert [signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM)] == before

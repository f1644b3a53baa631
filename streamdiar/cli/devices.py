"""streamdiar devices"""

from argparse import Namespace

from streamdiar.audio.microphone import list_microphones
from streamdiar.cli.messages import printable, say


def run(_: Namespace) -> int:
    devices = list_microphones()
    for device in devices:
        default = ", default" if device.is_default else ""
        print(f"mic:{device.id:<3} {printable(device.name)} ({device.rate} Hz{default})")
    if not devices:
        say("no microphone was found")
    return 0

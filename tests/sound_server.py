"""A microphone and a loudspeaker without hardware."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from command_line import started, wait_until


@contextmanager
def null_sink(pulseaudio):
    """A private sound server, whose one microphone hears what is played. Gives the environment that leads to it."""
    with tempfile.TemporaryDirectory() as home:  # a socket's path must be short
        socket = Path(home, "socket")
        Path(home, ".asoundrc").write_text("pcm.!default { type pulse }\nctl.!default { type pulse }\n")
        env = os.environ | {"HOME": home, "XDG_CONFIG_HOME": home, "XDG_RUNTIME_DIR": home}
        env["PULSE_SERVER"] = f"unix:{socket}"
        modules = "module-null-sink rate=48000 norewinds=1", f"module-native-protocol-unix socket={socket}"
        options = "-n", "--exit-idle-time=-1", "--disable-shm", *(f"--load={module}" for module in modules)
        with started(*options, command=[pulseaudio], env=env):
            wait_until(socket.exists)
            yield env

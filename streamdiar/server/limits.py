"""Every limit of the server. docs/protocol.md lists those that a client can meet."""

# For each worker: in inverse proportion to the cost. Any other model counts as CAM++.
STREAMS = {"campplus": 45, "builtin": 90, "ivector": 90, "bic": 180}
IDLE_SECONDS = 30.0  # for a client to send anything, and to take a message

MESSAGE_BYTES = 8 << 20  # a checkpoint or a clip comes as one message
QUEUED_FRAMES = 2  # read from the socket, and not yet taken by the stream
FRAMES_A_TURN = 16  # taken from one socket before the others are looked at
WAITING_BYTES = 2 << 20  # of audio; with either this or the next, the socket is no longer read
WAITING_SECONDS = 30
WAITING_FRAMES = 4096  # whose arrival times are kept apart
WAITING_CALLS = 64

SAMPLES_A_SECOND = 384_000  # rate times channels, so that a step's audio fits in WAITING_BYTES
MOST_SPEAKERS = 1000  # that a client may ask for
CHECKPOINT_SECONDS = (1, 60)
KEPT_SECONDS = 120  # of audio since the last checkpoint's offset, at which a client stops reading its source
CHECKPOINT_CALLS = 256  # these bring one too, for a client holds its calls until then
ENROLMENTS = 32  # of one stream
CLIP_SECONDS = 30
NAME_CHARACTERS = 100
MOST_TALKERS = 10_000  # labels in a summary

TURN_SECONDS = 1.0  # of audio in one call to a worker, or one step if that is longer
CHEAP_TURN_SECONDS = 8.0  # the same in fallback
RECORDING_YIELDS_SECONDS = 1.0  # live audio that is up to this much newer goes first
WORKER_SECONDS = 60.0  # for one call, after which the worker counts as dead
RESPAWN_SECONDS = 1.0
QUIET_SECONDS = 1.0  # after the last connection, when its memory goes back to the system
CLOSE_SECONDS = 3.0
SHUTDOWN_SECONDS = 8.0  # under the 10 that `docker stop` allows
DIART_IDLE_SECONDS = 2.0

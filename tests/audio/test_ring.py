import numpy as np

from streamdiar.audio.ring import Ring


def test_a_ring_gives_the_latest_rows_in_order_with_zeros_before_the_start():
    ring, everything = Ring.of_shape(5), np.zeros(5)
    for count in (2, 0, 4, 5, 3, 1):
        rows = len(everything) + np.arange(count)
        ring.append(rows)
        everything = np.append(everything, rows)
        np.testing.assert_array_equal(ring.last(5), everything[-5:])

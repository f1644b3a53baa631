"""Getting samples: files, pipes and microphones, mixed to one channel at 16 kHz."""

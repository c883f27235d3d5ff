"""Working with a dictionary: examples, review sheets, LIFT, glosses and word links."""

"""Parser training: the task, data augmentation and unlabeled text."""

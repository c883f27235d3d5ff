"""Fine-tuning one direction of a translator: adversarial, minimum risk or maximum likelihood."""

"""The offline demo, and the generated text that it and the tests train on."""

"""The CTranslate2 engine, its weight layout and its model files."""

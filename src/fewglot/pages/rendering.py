"""The Jinja environment, with autoescaping."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_ENVIRONMENT = Environment(
    loader=PackageLoader("fewglot.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_template(template_name: str, **context: object) -> str:
    """Return the HTML of the file `template_name`, rendered with the variables `context`."""
    return _ENVIRONMENT.get_template(template_name).render(context)

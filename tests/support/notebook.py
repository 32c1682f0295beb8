"""A notebook or a Quarto document in a stand-in Positron window, and its user."""

import json


class Document:
    def __init__(self, live, name, **fields):
        """`fields` are those of the host's `:notebook`."""
        self.live, self.path = live, live.app.project.resolve() / name
        live.window.type(f":notebook {json.dumps({'uri': self.path.as_uri(), **fields})}")

    def read(self, **arguments):
        return self.live.call("positron_notebook", **arguments)

    def edit(self, action, index=None, **arguments):
        place = {} if index is None else {"index": index}
        return self.live.call("positron_notebook_edit", action=action, **place, **arguments)

    def user(self, **act):
        """The user does something. Gives the `cells` and `text` that they then see."""
        self.live.window.type(f":cells {json.dumps(act)}")
        return self.live.window.transcript("notebook")[-1]

    @property
    def sources(self):
        return self.user()["cells"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.live.window.type(":notebook null")


def code_cells(*sources):
    return [{"content": source} for source in sources]

"""Filling in a page's forms as a browser without scripts does."""

from html.parser import HTMLParser

from werkzeug.datastructures import MultiDict


class Form:
    def __init__(self, action):
        self.action, self.fields, self.text = action, MultiDict(), ""

    def send(self, client, follow_redirects=False, **typed):
        data = self.fields.copy()
        for name, value in typed.items():
            data.setlist(name, value if isinstance(value, list) else [value])
        return client.post(self.action, data=data, follow_redirects=follow_redirects)


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.form, self.select, self.textarea = [], None, None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value") or ""
        if tag == "form":
            self.form = Form(given.get("action"))
            self.forms.append(self.form)
        elif self.form is None:
            return
        elif tag == "input" and name and given.get("type") != "file":
            if given.get("type") not in ("checkbox", "radio") or "checked" in given:
                self.form.fields.add(name, value)
        elif tag == "select":
            self.select = (name, [])
        elif tag == "option" and self.select:
            self.select[1].insert(0 if "selected" in given else len(self.select[1]), value)
        elif tag == "textarea":
            self.textarea = [name, ""]

    def handle_data(self, data):
        if self.textarea:
            self.textarea[1] += data
        elif self.form:
            self.form.text += data

    def handle_endtag(self, tag):
        if tag == "select" and self.select:
            self.form.fields.add(self.select[0], self.select[1][0])
            self.select = None
        elif tag == "textarea" and self.textarea:
            self.form.fields.add(*self.textarea)
            self.textarea = None
        elif tag == "form":
            self.form = None


def form_on(page, words):
    """The first form of a response that has these words in it, such as those on its button."""
    reader = _Reader()
    reader.feed(page.text)
    return next(form for form in reader.forms if words in form.text)

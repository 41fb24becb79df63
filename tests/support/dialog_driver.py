"""A test double for the user of modal dialogs."""


class DialogDriver:
    """A stub that answers message boxes and file dialogs, and fills in forms, from queues.

    `answers` holds the identifiers that `ask_question` returns: None cancels, and True accepts
    a confirmation. An identifier that is an object, such as a format version, is given by its `id`.
    """

    def __init__(self):
        self.messages = []
        self.answers = []
        self.paths = []
        self.form_handlers = []

    def answer_message_box(self, _parent, text, buttons, _icon):
        self.messages.append(text)
        if len(buttons) == 1:
            return None
        answers_by_id = {getattr(answer, "id", answer): answer for answer in buttons}
        return answers_by_id[self.answers.pop(0)]

    def choose_paths(self, _dialog):
        selection = self.paths.pop(0)
        return selection if isinstance(selection, list) else [selection] if selection else []

    def fill_form(self, dialog):
        dialog.show()
        self.form_handlers.pop(0)(dialog)
        if dialog.isVisible():
            dialog.accept_button.click()
        is_accepted = bool(dialog.result())
        dialog.hide()
        return is_accepted

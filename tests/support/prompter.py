"""An owner who answers the questions of `apx setup`."""


class Owner:
    """Gives each answer to the question that holds its words. None takes the default."""

    def __init__(self, *answers):
        self.answers, self.heard = list(answers), []
        self.heading = self.tell = self.warn = self.heard.append

    def ask(self, question, default=None, *, hidden=False):
        words, answer = self.answers.pop(0)
        assert words in question
        return default if answer is None else answer

    def confirm(self, question, default=True):
        return self.ask(question, default)

    def choose(self, question, options):
        answer = self.ask(question)
        return next(index for index, option in enumerate(options) if answer in option)

"""The participant's app on a computer, with a generated person in the place of a phone's positions."""

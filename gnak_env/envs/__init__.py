"""The PettingZoo and Gymnasium environments, with their spaces and their seating."""

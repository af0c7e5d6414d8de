"""The command line. Commands import torch and Ray only once their input has been checked."""

#!/bin/sh
# Predict from the command line, then write the Rosetta kit. Usage: command.sh OUTPUT_DIRECTORY
set -e
shifts=$(dirname "$0")/protein.str
shiftfold predict "$shifts" -o "$1/results"
shiftfold rosetta "$shifts" -o "$1/rosetta"

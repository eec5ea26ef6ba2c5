# Stack three cubes, with skills that only ever put the red one on the target.
# A step that names no skill stands for the whole usual sequence.
- {}
- objects: {red_cube: green_cube, target: red_cube}
  offsets: {target: [0, 0, 0.02]} # A cube's top is 2 cm above its centre.
- objects: {red_cube: blue_cube, target: green_cube}
  offsets: {target: [0, 0, 0.02]}

belief network "garden"
node Sky
{
  name : "the sky; at noon";
  type : discrete [ 3 ] = { "clear", "cloudy", "storm" };
  position : (60, 40);
}
node Hose {
  type : discrete [ 2 ] = { "off", "on" };
}
node Lawn {
  type : discrete[4] =
  {
    "dry", "damp", "wet", "flooded"
  };
}
probability ( Sky ) {
   0.5, 0.3, 0.2;
}
probability ( Hose ) {
   0.75, 0.25;
}
probability ( Lawn | Sky, Hose ) {
  (0, 0) : 0.7, 0.2, 0.1, 0.0;
  (1, 0) : 0.6, 0.25, 0.1, 0.05;
  (2, 0) : 0.02, 0.08, 0.6, 0.3;
  (0, 1) : 0.1, 0.5, 0.3, 0.1;
  default : 0.0, 0.01, 0.19, 0.8;
  (1, 1) : 0.05, 0.35, 0.4, 0.2;
}
